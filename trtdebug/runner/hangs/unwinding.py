"""A running process's native stacks, through elfutils' libdw.

PyStack brings that library, but itself reads only Python processes.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_uint64, c_void_p
from functools import cache
from typing import NamedTuple

_DEEPEST = 256
_EachFrame = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)
# The standard search for debug files may go to a server. Unwinding needs none.
_no_debug_file = ctypes.CFUNCTYPE(c_int)(lambda: -1)
_SIGNATURES = {
    "dwfl_begin": (c_void_p, [c_void_p]),
    "dwfl_end": (None, [c_void_p]),
    "dwfl_errmsg": (c_char_p, [c_int]),
    "dwfl_linux_proc_report": (c_int, [c_void_p, c_int]),
    "dwfl_report_end": (c_int, [c_void_p] * 3),
    "dwfl_linux_proc_attach": (c_int, [c_void_p, c_int, c_bool]),
    "dwfl_getthread_frames": (c_int, [c_void_p, c_int, _EachFrame, c_void_p]),
    "dwfl_frame_pc": (c_bool, [c_void_p, POINTER(c_uint64), POINTER(c_bool)]),
    "dwfl_addrmodule": (c_void_p, [c_void_p, c_uint64]),
    "dwfl_module_info": (c_char_p, [c_void_p] * 8),
    "dwfl_module_getelf": (c_void_p, [c_void_p, POINTER(c_uint64)]),
    "dwfl_module_addrname": (c_char_p, [c_void_p, c_uint64]),
}


class Call(NamedTuple):
    library: str
    offset: int
    symbol: str


class Unwinder:
    def __init__(self, session: int) -> None:
        self._session = session
        self._known: dict[int, Call] = {}  # finding a name takes a pass over all of a library's symbols

    def stack(self, thread: int) -> list[Call]:
        """Pause one thread for a moment, and return its calls. Raise OSError if it may not be traced."""
        addresses: list[int] = []

        def take(frame: int, _: int) -> bool:
            address, is_innermost = c_uint64(), c_bool()
            if not _libdw().dwfl_frame_pc(frame, byref(address), byref(is_innermost)):
                return True
            addresses.append(address.value - (not is_innermost))  # a return address lies after its call
            return len(addresses) >= _DEEPEST

        _libdw().dwfl_getthread_frames(self._session, thread, _EachFrame(take), None)
        if not addresses:
            raise OSError(_last_error())
        self._known |= {each: self._call_at(each) for each in set(addresses) - set(self._known)}
        return [self._known[address] for address in addresses]

    def _call_at(self, address: int) -> Call:
        libdw, bias = _libdw(), c_uint64()
        module = libdw.dwfl_addrmodule(self._session, address)
        if not module or not libdw.dwfl_module_getelf(module, byref(bias)):
            return Call("", address, "")
        library = libdw.dwfl_module_info(module, *[None] * 7)
        symbol = libdw.dwfl_module_addrname(module, address) or b""
        return Call(os.fsdecode(library), address - bias.value, os.fsdecode(symbol).partition("@")[0])


@contextmanager
def unwinder(process: int) -> Iterator[Unwinder]:
    """If the process cannot be read, each `stack` says so."""
    libdw = _libdw()
    finders = (libdw.dwfl_linux_proc_find_elf, _no_debug_file)
    callbacks = (c_void_p * 4)(*(ctypes.cast(finder, c_void_p) for finder in finders))
    session = libdw.dwfl_begin(callbacks)
    try:
        libdw.dwfl_linux_proc_report(session, process)
        libdw.dwfl_report_end(session, None, None)
        libdw.dwfl_linux_proc_attach(session, process, False)
        yield Unwinder(session)
    finally:
        libdw.dwfl_end(session)


def _last_error() -> str:
    return os.fsdecode(_libdw().dwfl_errmsg(-1))


@cache
def _libdw() -> ctypes.CDLL:
    from pystack import _pystack

    library = ctypes.CDLL(_pystack.__file__)  # a name is also looked for in what it links to
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library
