from collections.abc import AsyncGenerator, Mapping, Sequence
from pathlib import PurePath
from typing import IO, Literal

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._async.files import AsyncFiles, save
from kilnbox._async.http import AsyncHttp
from kilnbox.results import Screenshot
from kilnbox.types import Duration, Path, UrlTerms


class AsyncRecordings:
    """Videos of the screen. They are kept on the sandbox's disk, and go with it."""

    def __init__(self, http: AsyncHttp) -> None:
        self._http = http

    async def start(
        self, *, fps: int | None = None, max_duration: Duration | None = None, max_size_mb: int | None = None
    ) -> models.Recording:
        call = self._http("startRecording", fps=fps, max_duration=max_duration, max_size_mb=max_size_mb)
        return await call.to(models.Recording)

    async def stop(self, id: str) -> models.Recording:
        return await self._http("stopRecording", recording_id=id).repeatable().to(models.Recording)

    def list(self) -> AsyncGenerator[models.Recording, None]:
        return self._http("listRecordings").pages(models.Recording)

    async def download(self, id: str, destination: Path | IO[bytes]) -> None:
        await save(self._http("downloadRecording", recording_id=id), destination)

    async def delete(self, id: str) -> None:
        await self._http("deleteRecording", recording_id=id).send()


class AsyncDesktop:
    """The screen, mouse and keyboard of a sandbox whose image is `desktop` or `browser`."""

    def __init__(self, http: AsyncHttp) -> None:
        self.recordings = AsyncRecordings(http)
        self._http = http

    async def screenshot(
        self,
        *,
        format: Literal["png", "jpeg"] = "png",
        region: tuple[int, int, int, int] | None = None,
        scale: float | None = None,
    ) -> Screenshot:
        """`region` is left, top, right and bottom."""
        call = self._http("takeScreenshot", format=format, region=region, scale=scale)
        return Screenshot((await call.send()).content)

    async def act(
        self, actions: Sequence[Mapping[str, object]], *, screenshot: bool = False
    ) -> models.DesktopActionsResult:
        """Does the actions in order. Each has the shape of the computer-use tool that Anthropic's models call.

        >>> await box.desktop.act([{"action": "key", "text": "ctrl+l"}], screenshot=True)
        """
        return await self._http("actOnDesktop", actions=actions, screenshot=screenshot).to(models.DesktopActionsResult)

    async def click(self, x: int, y: int, *, button: Literal["left", "middle", "right"] = "left") -> None:
        await self.act([{"action": f"{button}_click", "coordinate": [x, y]}])

    async def type(self, text: str) -> None:
        await self.act([{"action": "type", "text": text}])

    async def press(self, keys: str) -> None:
        """By xdotool's names, such as "ctrl+shift+t"."""
        await self.act([{"action": "key", "text": keys}])

    async def size(self) -> models.ScreenSize:
        return await self._http("getScreenSize").to(models.ScreenSize)

    async def resize(self, width: int, height: int) -> None:
        await self._http("resizeScreen", width=width, height=height).send()

    async def read_clipboard(self) -> str:
        return str((await self._http("readClipboard").json())["text"])

    async def write_clipboard(self, text: str) -> None:
        await self._http("writeClipboard", text=text).send()

    def windows(self) -> AsyncGenerator[models.DesktopWindow, None]:
        """The topmost first."""
        return self._http("listWindows").pages(models.DesktopWindow)

    async def focus(self, window_id: int) -> None:
        await self._http("focusWindow", window_id=window_id).repeatable().send()

    async def url(self, *, view_only: bool = False, **terms: Unpack[UrlTerms]) -> models.SignedUrl:
        """A live view for a browser. It takes an API key: a control URL can't sign one."""
        return await self._http("createDesktopUrl", view_only=view_only, **terms).to(models.SignedUrl)


class AsyncBrowser:
    """The Chromium in a sandbox whose image is `browser` or `desktop`."""

    def __init__(self, http: AsyncHttp, files: AsyncFiles) -> None:
        self._http = http
        self._files = files

    async def url(self, **terms: Unpack[UrlTerms]) -> models.BrowserUrl:
        """Starts it if it isn't running. Give `cdp_url` to Playwright's `connect_over_cdp`."""
        return await self._http("createBrowserUrl", **terms).to(models.BrowserUrl)

    async def read_download(self, path: Path) -> bytes:
        """The content of a download, given its `path()` from Playwright. The file is in the sandbox, and not there."""
        return await self._files.read_bytes(f"/home/user/Downloads/{PurePath(path).name}")
