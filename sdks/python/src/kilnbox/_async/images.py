import os
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from typing import Any

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._async import io
from kilnbox._async.resources import AsyncResource
from kilnbox._local_files import pack
from kilnbox.errors import OperationFailedError
from kilnbox.types import ImageSettings

OnLog = Callable[[str], object] | None


class AsyncImages(AsyncResource):
    """`Sandbox.create(image=...)` starts from one. Ctrl-C or a cancellation cancels a build."""

    async def build(
        self,
        name: str,
        dockerfile: str,
        *,
        context: io.Content | None = None,
        build_args: Mapping[str, str] | None = None,
        target: str | None = None,
        cache: bool | None = None,
        on_log: OnLog = None,
        **settings: Unpack[ImageSettings],
    ) -> models.ImageInfo:
        """`dockerfile` is the file's text. `context` is a `pathlib.Path` to a folder, or a tar archive."""
        fields = {"name": name, "dockerfile": dockerfile, "build_args": build_args, "target": target, "cache": cache}
        if not (isinstance(context, os.PathLike) and os.path.isdir(context)):
            return await self._make({**fields, **settings}, context, on_log)
        with await io.in_thread(pack, context) as archive:
            return await self._make({**fields, **settings}, archive, on_log)

    async def pull(
        self, name: str, reference: str, *, on_log: OnLog = None, **settings: Unpack[ImageSettings]
    ) -> models.ImageInfo:
        """Imports an image from a registry."""
        return await self._make({"name": name, "reference": reference, **settings}, None, on_log)

    async def load(
        self, name: str, archive: io.Content, *, on_log: OnLog = None, **settings: Unpack[ImageSettings]
    ) -> models.ImageInfo:
        """Imports what `docker save` writes, or an OCI layout in a tar."""
        return await self._make({"name": name, **settings}, archive, on_log)

    async def start_build(
        self,
        name: str,
        *,
        reference: str | None = None,
        dockerfile: str | None = None,
        **settings: Unpack[ImageSettings],
    ) -> models.BuildInfo:
        """Starts an import by reference, or a build with no context, and doesn't wait for it."""
        call = self._http("createBuild", name=name, reference=reference, dockerfile=dockerfile, **settings)
        return await call.to(models.BuildInfo)

    def list(self) -> AsyncGenerator[models.ImageInfo, None]:
        return self._http("listImages").pages(models.ImageInfo)

    async def get(self, name: str) -> models.ImageInfo:
        return await self._http("getImage", name=name).to(models.ImageInfo)

    async def tag(self, image: str, name: str) -> models.ImageInfo:
        return await self._http("tagImage", name=name, image=image).to(models.ImageInfo)

    async def delete(self, name: str) -> None:
        """Removes the name. Sandboxes that have the image keep it."""
        await self._http("deleteImage", name=name).send()

    def builds(self) -> AsyncGenerator[models.BuildInfo, None]:
        return self._http("listBuilds").pages(models.BuildInfo)

    async def get_build(self, id: str) -> models.BuildInfo:
        return await self._http("getBuild", build_id=id).to(models.BuildInfo)

    async def follow_build(self, id: str, on_log: OnLog = None) -> models.BuildInfo:
        """Gives a build's whole log to `on_log`, and waits for its end."""
        async with aclosing(self._http("followBuild", build_id=id).resumed_events("0")) as events:
            async for name, _, data in events:
                if name == "log":
                    await io.tell(on_log, data["text"])
        return models.BuildInfo.model_validate(data)

    async def cancel_build(self, id: str) -> None:
        await self._http("cancelBuild", build_id=id).send()

    async def clear_cache(self) -> None:
        await self._http("clearBuildCache").send()

    async def _make(self, fields: Mapping[str, Any], upload: io.Content | None, on_log: OnLog) -> models.ImageInfo:
        create = self._http("createBuild", **fields, upload=upload is not None)
        id = None
        try:
            id = (await create.json())["id"]
            if upload is not None:
                async with self._http("uploadToBuild", build_id=id).with_content(upload).open():
                    pass
            build = await self.follow_build(id, on_log)
        except BaseException as error:
            if id or not isinstance(error, Exception):
                with io.cleanup():
                    await self.cancel_build(id or (await create.json())["id"])
            raise
        if not build.image_id:
            raise OperationFailedError(build.error or "The build failed.", "build_failed")
        return await self.get(f"{build.name}@{build.image_id}")
