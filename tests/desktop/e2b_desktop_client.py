"""Drives E2B's desktop package for Python. It prints its stream's URL, and waits for a line on stdin before it goes on."""

import json
import sys
import time
from contextlib import suppress

from e2b import SandboxException
from e2b_desktop import Sandbox


def until(check):
    for _ in range(200):
        with suppress(SandboxException):
            if check():
                return
        time.sleep(0.3)
    raise AssertionError("Never true")


with Sandbox.create(resolution=(1100, 700), metadata=json.loads(sys.argv[1])) as box:
    assert box.get_screen_size() == (1100, 700)
    box.launch("xfce4-terminal")
    until(lambda: "Terminal" in box.get_window_title(box.get_current_window_id()))
    # This search fails if any window closes while it runs.
    until(lambda: box.get_current_window_id() in box.get_application_windows("xfce4-terminal"))
    box.write("echo typed >/tmp/typed")
    box.press("enter")
    until(lambda: box.files.read("/tmp/typed") == "typed\n")
    box.right_click(1000, 600)
    box.press("escape")
    box.drag((1003, 600), (1010, 610))
    assert box.get_cursor_position() == (1010, 610)
    assert int.from_bytes(box.screenshot()[16:20]) == 1100
    box.files.write("/tmp/page.html", '<title>Opened</title><body style="background: rgb(0, 128, 0)">')
    box.launch("google-chrome", "file:///tmp/page.html")
    until(lambda: "Opened" in box.get_window_title(box.get_current_window_id()))
    box.stream.start()
    print(box.stream.get_url(), flush=True)
    input()
    box.stream.stop()
