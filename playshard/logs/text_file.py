"""Open a log as text whose lines are of bounded length, without the zeros that a crash leaves."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO

from playshard.errors import PlayshardError
from playshard.files import size_without_zeros

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BLOCK = 1 << 16


def open_text(path: Path, longest_line: int, errors: str = "strict") -> TextIO:
    """Open UTF-8 text with its line endings as they are. A line of more bytes is refused.

    If the file ends in zeros, the text ends with the last whole line before them.
    """
    lines = io.BufferedReader(_CheckedBytes(path, path.open("rb"), longest_line), BLOCK)
    return io.TextIOWrapper(lines, "utf-8-sig", errors, newline="")


def _after_last_break(data: bytes) -> int:
    return max(data.rfind(b"\n"), data.rfind(b"\r")) + 1


class _CheckedBytes(io.RawIOBase):
    """The bytes of a text file up to its end or its zeros, which can be read again from the top."""

    def __init__(self, path: Path, file: BinaryIO, longest_line: int) -> None:
        self._path, self._longest_line = path, longest_line
        self._position = self._line_length = 0
        self._file, self._size = file, size_without_zeros(path)
        if self._size < path.stat().st_size:
            # A number that was cut off would pass for another.
            start = self._file.seek(max(self._size - longest_line, 0))
            self._size = start + _after_last_break(self._file.read(self._size - start))
            self._file.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position, self._line_length = self._file.seek(offset, whence), 0
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        data = self._file.read(min(len(target), BLOCK, self._size - self._position))
        target[: len(data)] = data
        self._position += len(data)
        begun = _after_last_break(data)
        self._line_length = len(data) - begun if begun else self._line_length + len(data)
        if self._line_length > self._longest_line:
            start = self._position - self._line_length
            cause = f"the line at byte {start:,} is longer than {self._longest_line >> 20} MiB"
            raise PlayshardError(self._path, cause, "Remove that line, or copy the file again.")
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
