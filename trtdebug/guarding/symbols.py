"""The stacks in the native library's messages, as the user's own files and lines."""

from __future__ import annotations

import ctypes
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from trtdebug.diagnosis.rules import stacks
from trtdebug.guarding import native
from trtdebug.observations import Frame

_SECONDS = 60
_CALLS_KEPT = 2  # a helper often makes the call


class Symbols:
    """Each address is looked up once."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, int], list[Frame]] = {}

    def own_calls(self, stack: Sequence[Mapping[str, Any]], kernel: str = "") -> tuple[Frame, ...]:
        """Return the innermost calls in the user's code."""
        # What called an unloaded library's code did not make the call.
        stack = list(takewhile(lambda each: each.get("library") != "", stack))
        frames = [Frame(source=f"{each['file']}:{each['line']}") for each in stack if "file" in each]
        places = [(each["library"], each["offset"]) for each in stack if "library" in each]
        calls = self.calls_at(places)
        frames += (frame for place in places for frame in calls.get(place, ()))
        return tuple(stacks.own_frames(frames, kernel)[:_CALLS_KEPT])

    def calls_at(self, places: Iterable[tuple[str, int]]) -> dict[tuple[str, int], list[Frame]]:
        """Return the calls at each offset of a library, for the libraries that may hold the user's code."""
        wanted = [place for place in places if _is_worth_naming(place[0])]
        for library in dict.fromkeys(library for library, _ in wanted):
            offsets = [
                offset for one, offset in wanted if one == library and (one, offset) not in self._known
            ]
            self._known |= {(library, offset): [Frame(f"{offset:#x}", library=library)] for offset in offsets}
            self._known |= {(library, offset): calls for offset, calls in _look_up(library, offsets)}
        return {place: self._known[place] for place in wanted}


def demangle(name: str) -> str:
    """Return a C++ symbol as it was written, through the C++ runtime that every CUDA machine has."""
    if name.startswith("_Z"):
        with suppress(OSError):
            function = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
            function.restype = ctypes.c_char_p
            return str((function(name.encode(), None, None, None) or b"").decode() or name)
    return name


def _is_worth_naming(library: str) -> bool:
    return bool(library) and not (stacks.is_system_library(library) or native.is_ours(library))


def _look_up(library: str, offsets: Sequence[int]) -> Iterator[tuple[int, list[Frame]]]:
    """Yield the calls at each offset: several, where the compiler has inlined one into another."""
    program = shutil.which("addr2line")
    if not (program and offsets):
        return
    with suppress(OSError, subprocess.TimeoutExpired):
        command = [program, "-afiC", "-e", library, *map(hex, offsets)]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_SECONDS
        )
        for offset, answer in zip(offsets, re.split(r"(?m)^0x[0-9a-f]+\n", done.stdout)[1:], strict=False):
            lines = answer.splitlines()
            calls = zip(lines[::2], lines[1::2], strict=False)
            yield offset, [_frame(function, source, library, offset) for function, source in calls]


def _frame(function: str, source: str, library: str, offset: int) -> Frame:
    place = re.match(r"[^?].*:[1-9]\d*", source)
    return Frame(f"{offset:#x}" if function == "??" else function, place[0] if place else "", library)
