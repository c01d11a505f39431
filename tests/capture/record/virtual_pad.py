"""SDL's virtual devices, which exist only inside the process that reads them.

Run as a module, this is the command line with one pad, worked by lines on standard input:
`button NUMBER STATE` and `axis NUMBER POSITION`.
"""

import sys
import threading

from playshard.capture.record.pads.sdl import HINTS, sdl2
from playshard.cli import main

TRIGGERS = (4, 5)
RELEASED = -32768


class VirtualDevice:
    def __init__(self, kind=sdl2.SDL_JOYSTICK_TYPE_GAMECONTROLLER, axes=6, buttons=15, hats=0):
        for hint, value in HINTS.items():
            sdl2.SDL_SetHint(hint, value)
        sdl2.SDL_InitSubSystem(sdl2.SDL_INIT_GAMECONTROLLER)
        self._handle = sdl2.SDL_JoystickOpen(
            sdl2.SDL_JoystickAttachVirtual(kind, axes, buttons, hats)
        )
        for trigger in TRIGGERS if axes == 6 else ():
            sdl2.SDL_JoystickSetVirtualAxis(self._handle, trigger, RELEASED)
        sdl2.SDL_JoystickUpdate()

    def set(self, part, number, value):
        getattr(sdl2, f"SDL_JoystickSetVirtual{part.title()}")(self._handle, number, value)
        # A driver queues every report, but a virtual device keeps only its last state.
        sdl2.SDL_JoystickUpdate()

    def unplug(self):
        mine = sdl2.SDL_JoystickInstanceID(self._handle)
        ids = [sdl2.SDL_JoystickGetDeviceInstanceID(i) for i in range(sdl2.SDL_NumJoysticks())]
        sdl2.SDL_JoystickDetachVirtual(ids.index(mine))


def _obey(pad):
    for line in sys.stdin.buffer.raw:
        part, number, value = line.decode().split()
        pad.set(part, int(number), int(value))


if __name__ == "__main__":
    threading.Thread(target=_obey, args=[VirtualDevice()], daemon=True).start()
    main()
