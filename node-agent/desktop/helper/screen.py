"""The screen's pixels and its size."""

import base64
import io
import subprocess
import threading
from array import array
from pathlib import Path

from PIL import Image, ImageGrab

from fault import Fault
from x_connection import XConnection

# `session` starts the X server at this size, so a size outlasts a boot.
SIZE_FILE = Path("/var/lib/kilnbox-desktop/size")
OUTPUT = "VNC-0"
# A screenshot is sent once, so the quickest compression is the best.
ENCODINGS = {"png": {"compress_level": 1}, "jpeg": {"quality": 80}}


def require_on_screen(point: list[int], size: tuple[int, int]) -> None:
    (x, y), (width, height) = point, size
    if not (0 <= x < width and 0 <= y < height):
        raise Fault(
            "invalid_request",
            f"The point [{x}, {y}] is off the screen. Give one from [0, 0] to [{width - 1}, {height - 1}].",
        )


def require_region(region: list[int], size: tuple[int, int]) -> None:
    (left, top, right, bottom), (width, height) = region, size
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        raise Fault(
            "invalid_request",
            f"The region {region} is empty or off the screen. Give [left, top, right, bottom] within [0, 0, {width}, {height}].",
        )


class Screen:
    def __init__(self, x: XConnection) -> None:
        self._x = x
        self._x.display.xfixes_query_version()
        # Each capture holds several copies of the screen.
        self._captures = threading.Semaphore(2)

    def capture(self, image_format: str = "png", region: list[int] | None = None, scale: float = 1) -> str:
        """Gives the image in base64, with the pointer drawn in."""
        with self._captures:
            image = ImageGrab.grab(xdisplay="")
            self._draw_pointer(image)
            if region:
                require_region(region, image.size)
                image = image.crop((region[0], region[1], region[2], region[3]))
            if scale != 1:
                size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
                image = image.resize(size, Image.Resampling.BICUBIC)
            encoded = io.BytesIO()
            image.save(encoded, image_format, **ENCODINGS[image_format])
            return base64.b64encode(encoded.getbuffer()).decode()

    def zoom(self, region: list[int]) -> str:
        """The region, enlarged as far as it fits the screen."""
        (left, top, right, bottom), (width, height) = region, self._x.size()
        return self.capture(region=region, scale=min(width / (right - left), height / (bottom - top)))

    def resize(self, width: int, height: int) -> None:
        mode = f"{width}x{height}"
        timings = ["0", *[str(width)] * 4, *[str(height)] * 4]
        # These two fail if the mode is there already.
        for arguments in (["--newmode", mode, *timings], ["--addmode", OUTPUT, mode]):
            subprocess.run(["xrandr", *arguments], capture_output=True, check=False)
        subprocess.run(["xrandr", "--output", OUTPUT, "--mode", mode], capture_output=True, check=True)
        SIZE_FILE.write_text(mode)

    def _draw_pointer(self, image: Image.Image) -> None:
        cursor = self._x.display.xfixes_get_cursor_image(self._x.root)
        pixels = array("I", cursor.cursor_image).tobytes()
        sprite = Image.frombytes("RGBA", (cursor.width, cursor.height), pixels, "raw", "BGRa")
        image.paste(sprite, (cursor.x - cursor.xhot, cursor.y - cursor.yhot), sprite)
