"""The CUDA driver through ctypes, so that the program needs no bindings. Asking never initialises CUDA."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p, pointer
from functools import cached_property, partial
from typing import Any, NamedTuple

ILLEGAL_ADDRESS = 700
_CAPTURE_RELAXED = 2
_PAGEABLE_MEMORY_ACCESS = 88
_CONTEXT, _MEMORY_TYPE, _DEVICE_POINTER, _BUFFER_ID, _IS_MANAGED, _ORDINAL, _START, _SIZE = (
    1,
    2,
    3,
    7,
    8,
    9,
    11,
    12,
)
_QUESTIONS = (c_int * 7)(_MEMORY_TYPE, _IS_MANAGED, _START, _SIZE, _CONTEXT, _ORDINAL, _BUFFER_ID)
_Answers = c_uint64 * len(_QUESTIONS)


class DriverError(Exception):
    """A call that the guard itself made has failed."""

    def __init__(self, function: str, status: int) -> None:
        super().__init__(f"{function} returned {status}")
        self.status = status


class Region(NamedTuple):
    """An allocation as the driver knows it. `id` is never used twice."""

    kind: str
    start: int
    size: int
    context: int
    device: int
    id: int


class Driver:
    """Questions about pointers, contexts and streams."""

    def __init__(self) -> None:
        self._scratch: list[tuple[Any, Any]] = []  # a pool, as several threads ask at once

    @cached_property
    def library(self) -> Any:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")

    def reload(self) -> None:
        """Look each function up again, since the native library now stands in front of some."""
        vars(self).pop("library", None)

    def call(self, function: str, *arguments: Any) -> None:
        """Call a function that must succeed. A bare int is passed as a C int."""
        status = getattr(self.library, function)(*arguments)
        if status:
            raise DriverError(function, status)

    def get(self, function: str, *arguments: Any) -> int:
        """Call a function that returns an unsigned value through its first parameter."""
        value = c_uint64()
        self.call(function, byref(value), *arguments)
        return value.value

    def region(self, address: int) -> Region | None:
        """Return the allocation around an address. The plural call logs no error for one that has none."""
        try:
            answers, places = scratch = self._scratch.pop()
        except IndexError:
            answers = _Answers()
            first = ctypes.addressof(answers)
            places = _Answers(*range(first, first + ctypes.sizeof(answers), 8))
            scratch = answers, places
        answers[0] = answers[1] = answers[4] = 0
        status = self.library.cuPointerGetAttributes(len(_QUESTIONS), _QUESTIONS, places, c_void_p(address))
        memory_type, managed, start, size, context, device, identity = answers[:]
        self._scratch.append(scratch)
        if status:
            raise DriverError("cuPointerGetAttributes", status)
        if not memory_type:
            return None
        kind = "managed" if managed else "pinned" if memory_type == 1 else "device"
        return Region(kind, start, size, context, device, identity)

    def region_id(self, address: int) -> int:
        region = self.region(address)
        return region.id if region else 0

    def unchanged(self, address: int) -> Callable[[], bool]:
        """Return a quick test that an address is still in the allocation that it is in now."""
        first, now = self.region_id(address), c_uint64()
        ask = partial(
            self.library.cuPointerGetAttributes,
            1,
            (c_int * 1)(_BUFFER_ID),
            pointer(pointer(now)),
            c_void_p(address),
        )
        return lambda: not ask() and now.value == first

    def reaches(self, address: int) -> bool:
        """Can a kernel of the current context use this address?"""
        status = self.library.cuPointerGetAttribute(byref(c_uint64()), _DEVICE_POINTER, c_void_p(address))
        return not status

    def context(self) -> int:
        """Return this thread's context, or 0."""
        context = c_void_p()
        self.library.cuCtxGetCurrent(byref(context))
        return context.value or 0

    def device(self) -> int:
        return self.get("cuCtxGetDevice")

    def is_default_context(self, context: int) -> bool:
        """Is this the context that the runtime gives to a thread that has none?"""
        active = c_int()
        self.call("cuDevicePrimaryCtxGetState", 0, byref(c_int()), byref(active))
        if not active.value:
            return False
        primary = self.primary_context(0)
        self.call("cuDevicePrimaryCtxRelease_v2", 0)
        return primary == context

    def primary_context(self, device: int) -> int:
        return self.get("cuDevicePrimaryCtxRetain", device)

    def reads_pageable_memory(self, device: int) -> bool:
        return bool(self.get("cuDeviceGetAttribute", _PAGEABLE_MEMORY_ACCESS, device))

    def is_capturing(self, stream: int) -> bool:
        """Is the stream being captured into a graph?"""
        state = c_int()
        if stream > 1:  # the legacy stream cannot be captured
            self.library.cuStreamIsCapturing(c_void_p(stream), byref(state))
        return bool(state.value)

    @contextmanager
    def inside(self, context: int) -> Iterator[None]:
        """Work in a context, without disturbing a graph capture."""
        mode = c_int(_CAPTURE_RELAXED)
        self.call("cuCtxPushCurrent_v2", c_void_p(context))
        self.library.cuThreadExchangeStreamCaptureMode(byref(mode))
        try:
            yield
        finally:
            self.library.cuThreadExchangeStreamCaptureMode(byref(mode))
            self.library.cuCtxPopCurrent_v2(byref(c_void_p()))

    def wait(self, stream: int) -> None:
        self.call("cuStreamSynchronize", c_void_p(stream))

    def read(self, address: int, size: int, stream: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self.call("cuMemcpyAsync", data, c_void_p(address), c_size_t(size), c_void_p(stream))
        self.wait(stream)
        return data.raw

    def write(self, address: int, data: bytes, stream: int) -> None:
        self.call("cuMemcpyAsync", c_void_p(address), data, c_size_t(len(data)), c_void_p(stream))
        self.wait(stream)
