"""A real X program: its left half is white while space is down, and its corner flickers.

Given a number, it prints that many lines first. Given a picture too, it shows that instead.
"""

import itertools
import sys
import time

from PIL import Image
from Xlib import XK, X
from Xlib.display import Display

for line in range(int(sys.argv[1]) if sys.argv[1:] else 0):
    print("line", line)
sys.stdout.flush()

display = Display()
screen = display.screen()
width, height = screen.width_in_pixels, screen.height_in_pixels
window = screen.root.create_window(
    0, 0, width, height, 0, screen.root_depth, event_mask=X.KeyPressMask | X.KeyReleaseMask
)
window.map()
pen, down = window.create_gc(), False

if sys.argv[2:]:
    window.put_pil_image(pen, 0, 0, Image.open(sys.argv[2]))
    display.sync()
    time.sleep(600)

for tick in itertools.count():
    while display.pending_events():
        event = display.next_event()
        if getattr(event, "detail", None) == display.keysym_to_keycode(XK.XK_space):
            down = event.type == X.KeyPress
    for colour, box in [
        (0xFFFFFF * down, (0, 0, width // 2, height)),
        (0x0000FF, (100, 40, 20, 10)),
        (tick * 2654435761 % 0x1000000, (width - 8, 0, 8, 8)),
    ]:
        pen.change(foreground=colour)
        window.fill_rectangle(pen, *box)
    display.sync()
    time.sleep(0.02)
