"""The clipboard's text. X keeps none itself: xclip stays behind to hand out what was set."""

import subprocess
import time

from fault import Fault

XCLIP = ["xclip", "-selection", "clipboard"]
TIMEOUT_S = 10


def read(max_bytes: int) -> str:
    """It is empty if the clipboard has no text."""
    with subprocess.Popen(
        ["timeout", str(TIMEOUT_S), *XCLIP, "-out"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as xclip:
        data = xclip.stdout.read(max_bytes + 1) if xclip.stdout else b""
    if len(data) > max_bytes:
        raise Fault(
            "payload_too_large", f"The clipboard has over {max_bytes} bytes. Paste it into a file, and read that."
        )
    return data.decode(errors="replace")


def write(text: str) -> None:
    data = text.encode()
    subprocess.run([*XCLIP, "-in"], input=data, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    # xclip goes into the background before the X server has heard from it.
    deadline = time.monotonic() + TIMEOUT_S
    while time.monotonic() < deadline:
        if subprocess.run([*XCLIP, "-out"], capture_output=True, timeout=TIMEOUT_S, check=False).stdout == data:
            return
    raise Fault("desktop_failed", "Another program keeps taking the clipboard. Close it, and try again.")
