"""Moves the focused window in a circle, 120 times a second."""

import math
import time

from Xlib import X
from Xlib.display import Display

display = Display()
active = display.screen().root.get_full_property(display.get_atom("_NET_ACTIVE_WINDOW"), X.AnyPropertyType)
window = display.create_resource_object("window", active.value[0])
while True:
    angle = 2 * time.monotonic()
    window.configure(x=round(300 + 250 * math.cos(angle)), y=round(150 + 120 * math.sin(angle)))
    display.sync()
    time.sleep(1 / 120)
