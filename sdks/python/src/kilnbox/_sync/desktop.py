# Generated from _async/desktop.py by `npm run generate`. Don't edit it.
from collections.abc import Generator, Mapping, Sequence
from pathlib import PurePath
from typing import IO, Literal

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._sync.files import Files, save
from kilnbox._sync.http import Http
from kilnbox.results import Screenshot
from kilnbox.types import Duration, Path, UrlTerms


class Recordings:
    """Videos of the screen. They are kept on the sandbox's disk, and go with it."""

    def __init__(self, http: Http) -> None:
        self._http = http

    def start(
        self, *, fps: int | None = None, max_duration: Duration | None = None, max_size_mb: int | None = None
    ) -> models.Recording:
        call = self._http("startRecording", fps=fps, max_duration=max_duration, max_size_mb=max_size_mb)
        return call.to(models.Recording)

    def stop(self, id: str) -> models.Recording:
        return self._http("stopRecording", recording_id=id).repeatable().to(models.Recording)

    def list(self) -> Generator[models.Recording, None]:
        return self._http("listRecordings").pages(models.Recording)

    def download(self, id: str, destination: Path | IO[bytes]) -> None:
        save(self._http("downloadRecording", recording_id=id), destination)

    def delete(self, id: str) -> None:
        self._http("deleteRecording", recording_id=id).send()


class Desktop:
    """The screen, mouse and keyboard of a sandbox whose image is `desktop` or `browser`."""

    def __init__(self, http: Http) -> None:
        self.recordings = Recordings(http)
        self._http = http

    def screenshot(
        self,
        *,
        format: Literal["png", "jpeg"] = "png",
        region: tuple[int, int, int, int] | None = None,
        scale: float | None = None,
    ) -> Screenshot:
        """`region` is left, top, right and bottom."""
        call = self._http("takeScreenshot", format=format, region=region, scale=scale)
        return Screenshot((call.send()).content)

    def act(self, actions: Sequence[Mapping[str, object]], *, screenshot: bool = False) -> models.DesktopActionsResult:
        """Does the actions in order. Each has the shape of the computer-use tool that Anthropic's models call.

        >>> box.desktop.act([{"action": "key", "text": "ctrl+l"}], screenshot=True)
        """
        return self._http("actOnDesktop", actions=actions, screenshot=screenshot).to(models.DesktopActionsResult)

    def click(self, x: int, y: int, *, button: Literal["left", "middle", "right"] = "left") -> None:
        self.act([{"action": f"{button}_click", "coordinate": [x, y]}])

    def type(self, text: str) -> None:
        self.act([{"action": "type", "text": text}])

    def press(self, keys: str) -> None:
        """By xdotool's names, such as "ctrl+shift+t"."""
        self.act([{"action": "key", "text": keys}])

    def size(self) -> models.ScreenSize:
        return self._http("getScreenSize").to(models.ScreenSize)

    def resize(self, width: int, height: int) -> None:
        self._http("resizeScreen", width=width, height=height).send()

    def read_clipboard(self) -> str:
        return str((self._http("readClipboard").json())["text"])

    def write_clipboard(self, text: str) -> None:
        self._http("writeClipboard", text=text).send()

    def windows(self) -> Generator[models.DesktopWindow, None]:
        """The topmost first."""
        return self._http("listWindows").pages(models.DesktopWindow)

    def focus(self, window_id: int) -> None:
        self._http("focusWindow", window_id=window_id).repeatable().send()

    def url(self, *, view_only: bool = False, **terms: Unpack[UrlTerms]) -> models.SignedUrl:
        """A live view for a browser. It takes an API key: a control URL can't sign one."""
        return self._http("createDesktopUrl", view_only=view_only, **terms).to(models.SignedUrl)


class Browser:
    """The Chromium in a sandbox whose image is `browser` or `desktop`."""

    def __init__(self, http: Http, files: Files) -> None:
        self._http = http
        self._files = files

    def url(self, **terms: Unpack[UrlTerms]) -> models.BrowserUrl:
        """Starts it if it isn't running. Give `cdp_url` to Playwright's `connect_over_cdp`."""
        return self._http("createBrowserUrl", **terms).to(models.BrowserUrl)

    def read_download(self, path: Path) -> bytes:
        """The content of a download, given its `path()` from Playwright. The file is in the sandbox, and not there."""
        return self._files.read_bytes(f"/home/user/Downloads/{PurePath(path).name}")
