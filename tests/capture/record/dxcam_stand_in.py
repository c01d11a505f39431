"""DXcam 0.3 over a desktop that is an array. It keeps the names and the habits of the original."""

import time
from types import ModuleType, SimpleNamespace

import numpy as np

from playshard.schemas.geometry import Box


class COMError(Exception):
    """As in comtypes, it is no OSError."""


class Pointer:
    """A pointer of comtypes, which releases its object once more when it is dropped.

    `faults` gets what Python would print as an ignored exception, if the process survives.
    """

    def __init__(self, target, faults):
        self._target, self._faults = target, faults
        target.references += 1

    def Release(self):
        if not self._target.references:
            self._faults.append("OSError: exception: access violation")
        self._target.references = max(self._target.references - 1, 0)

    __del__ = Release


def core_classes(factory):
    """The two classes that own COM objects, anew, so that no test's changes reach another."""

    def com_object():
        factory.objects.append(SimpleNamespace(references=0))
        return factory.objects[-1]

    def release(pointer):
        if pointer is not None:
            pointer.Release()
            if factory.is_mended:  # It clears the pointer, which then releases nothing.
                pointer._target = SimpleNamespace(references=1)

    class StageSurface:
        def __init__(self, size):
            self.rebuild(size)

        def rebuild(self, size):
            self.size, target = size, com_object()
            self.texture, self.interface = (Pointer(target, factory.faults) for _ in range(2))

        def release(self):
            release(self.texture)
            self.texture = self.interface = None

    class DXGIDuplicator:
        def __init__(self):
            self.accumulated_frames, self.latest_frame_time = 0, 0.0
            self.duplicator = Pointer(com_object(), factory.faults)

        def release(self):
            release(self.duplicator)
            self.duplicator = None

    return SimpleNamespace(StageSurface=StageSurface, DXGIDuplicator=DXGIDuplicator)


class Output:
    def __init__(self, box):
        self.attached_to_desktop, self.denied, self.accesses = True, False, 0
        self.set_mode(box)
        self.update_desc()

    def set_mode(self, box):
        self.box, self.pixels = box, np.zeros((box.height, box.width, 4), np.uint8)
        self.presents, self.presented, self.pointer_moved = 1, time.perf_counter(), False
        self.accesses += 1

    def present(self, pixels):
        self.pixels, self.presented = pixels, time.perf_counter()
        self.presents += 1

    def lock(self, locked):
        self.denied, self.accesses = locked, self.accesses + 1

    def update_desc(self):
        box = self.box
        edges = SimpleNamespace(left=box.x, top=box.y, right=box.right, bottom=box.bottom)
        self.desc = SimpleNamespace(DesktopCoordinates=edges)


class Camera:
    def __init__(self, core, output, output_color):
        self._core, self._output, self._colour, self.is_released = core, output, output_color, False
        self._stagesurf = core.StageSurface(output.box.size)
        try:
            self._duplicate()
        except COMError:
            self._stagesurf.release()
            raise

    def grab(self, region=None):
        assert not self.is_released
        output, duplicator = self._output, self._duplicator
        left, top, right, bottom = region or (0, 0, *self._size)
        if not (self._size.width >= right > left >= 0 and self._size.height >= bottom > top >= 0):
            raise ValueError(f"Invalid Region: Region should be in {self._size}")
        if self._access != output.accesses:
            self._recover_output()
            return None
        presents, pixels = output.presents, output.pixels
        duplicator.accumulated_frames, self._seen = presents - self._seen, presents
        pointer_moved, output.pointer_moved = output.pointer_moved, False
        if duplicator.accumulated_frames:
            duplicator.latest_frame_time = output.presented
        elif pointer_moved:
            duplicator.latest_frame_time = time.perf_counter()
        else:
            return None
        if self._stagesurf.size != (size := (right - left, bottom - top)):
            self._stagesurf.release()
            self._stagesurf.rebuild(size)
        pixels = pixels[top:bottom, left:right]
        return pixels.copy() if self._colour == "BGRA" else pixels[..., 2::-1].copy()

    def release(self):
        self.is_released = True
        self._duplicator.release()
        self._stagesurf.release()

    def _duplicate(self):
        if self._output.denied:
            raise COMError("Access is denied.")
        self._access, self._size, self._seen = self._output.accesses, self._output.box.size, 0
        self._duplicator = self._core.DXGIDuplicator()

    def _recover_output(self):
        assert not self._output.denied, "the original waits here until the screen is back"
        self._duplicate()


class Factory:
    """`adapters` has the boxes of each graphics chip's monitors."""

    def __init__(self, *adapters):
        self.outputs = [[Output(box) for box in boxes] for boxes in adapters]
        self.cameras, self.objects, self.faults, self.is_mended = {}, [], [], False
        self.core = core_classes(self)

    def create(self, device_idx=0, output_idx=None, region=None, output_color="RGB"):
        key = device_idx, output_idx
        if key not in self.cameras or self.cameras[key].is_released:
            output = self.outputs[device_idx][output_idx]
            self.cameras[key] = Camera(self.core, output, output_color)
        return self.cameras[key]

    def paint(self, box: Box, colour):
        for output in (output for outputs in self.outputs for output in outputs):
            pixels, inside = output.pixels.copy(), box.moved(-output.box.x, -output.box.y)
            pixels[inside.within(output.box.size).slices] = (*colour.to_bytes(3, "little"), 255)
            output.present(pixels)

    def module(self):
        module = ModuleType("dxcam")
        vars(module).update({"__factory": self, "core": self.core})
        return module
