"""Hooks the allocations and copies of cuda-python's driver and runtime modules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import copies, sites
from ..copies import DEVICE, EITHER, HOST
from ..faults import Buffer
from ..memory import DriverBlock
from ..session import Guard

__tracebackhide__ = True

_ALLOCATING = (
    *(
        "cuMemAlloc",
        "cuMemAllocAsync",
        "cuMemAllocFromPoolAsync",
        "cuMemAllocManaged",
        "cuMemAllocHost",
        "cuMemHostAlloc",
    ),
    *(
        "cudaMalloc",
        "cudaMallocAsync",
        "cudaMallocFromPoolAsync",
        "cudaMallocManaged",
        "cudaMallocHost",
        "cudaHostAlloc",
    ),
)
_FREEING = ("cuMemFree", "cuMemFreeAsync", "cuMemFreeHost", "cudaFree", "cudaFreeAsync", "cudaFreeHost")
# Each has an Async twin. The parameters are named, for calls that use keywords.
_COPYING = {
    "cuMemcpyHtoD": (("dstDevice", "srcHost", "ByteCount"), (DEVICE, HOST)),
    "cuMemcpyDtoH": (("dstHost", "srcDevice", "ByteCount"), (HOST, DEVICE)),
    "cuMemcpyDtoD": (("dstDevice", "srcDevice", "ByteCount"), (DEVICE, DEVICE)),
    "cuMemcpy": (("dst", "src", "ByteCount"), (EITHER, EITHER)),
    "cudaMemcpy": (("dst", "src", "count", "kind"), (EITHER, EITHER)),
    "cuMemsetD8": (("dstDevice", "uc", "N"), (DEVICE,)),
    "cuMemsetD16": (("dstDevice", "us", "N"), (DEVICE,)),
    "cuMemsetD32": (("dstDevice", "ui", "N"), (DEVICE,)),
    "cudaMemset": (("devPtr", "value", "count"), (DEVICE,)),
}
_ELEMENT_BYTES = {"us": 2, "ui": 4}
_SIDES_OF_KIND = {1: (DEVICE, HOST), 2: (HOST, DEVICE), 3: (DEVICE, DEVICE)}
_INVALID_VALUE = 1


def attach(guard: Guard, module: Any) -> None:
    for name in _ALLOCATING:
        guard.wrap(module, name, _allocating, guard)
    for name in _FREEING:
        guard.wrap(module, name, _freeing, guard)
    for name, (parameters, sides) in _COPYING.items():
        for call in (name, f"{name}Async"):
            guard.wrap(module, call, _copying, guard, call, parameters, sides)


def _allocating(original: Callable[..., Any], guard: Guard) -> Callable[..., Any]:
    def record(pointer: Any, size: int) -> None:
        block = DriverBlock(int(pointer), int(size), sites.here(2), guard.driver)
        guard.memory.blocks.add(block)
        if type(pointer) is int:
            guard.memory.handed(pointer, block)

    def allocate(*arguments: Any, **keywords: Any) -> Any:
        result = original(*arguments, **keywords)
        size = arguments[0] if arguments else keywords.get("size", keywords.get("bytesize"))
        if not result[0] and size:
            guard.safely(record, result[1], size)
        return result

    return allocate


def _freeing(original: Callable[..., Any], guard: Guard) -> Callable[..., Any]:
    def record(pointer: Any) -> None:
        if isinstance(pointer, int) or hasattr(pointer, "getPtr"):
            block = guard.memory.blocks.find(int(pointer))
            if isinstance(block, DriverBlock) and block.freed is None:
                block.freed = sites.here(2)

    def free(*arguments: Any, **keywords: Any) -> Any:
        result = original(*arguments, **keywords)
        if not result[0] and arguments:
            guard.safely(record, arguments[0])
        return result

    return free


def _copying(
    original: Callable[..., Any], guard: Guard, call: str, parameters: tuple[str, ...], usual: tuple[str, ...]
) -> Callable[..., Any]:
    def copy(*arguments: Any, **keywords: Any) -> Any:
        faults, sides = [], usual
        ends: dict[str, Buffer] = {}
        try:
            given = (
                (*arguments, *(keywords[name] for name in parameters[len(arguments) :]))
                if keywords
                else arguments
            )
            size = int(given[2]) * _ELEMENT_BYTES.get(parameters[1], 1)
            if parameters[-1] == "kind":
                sides = _SIDES_OF_KIND.get(int(given[3]), usual)
            if size > 0:
                for role, pointer, side in zip(("destination", "source"), given, sides):
                    ends[role] = copies.locate(guard.memory, pointer, side)
                faults = copies.check_copy(call, size, ends)
                guard.tally["copies"] += 1
        except Exception as error:
            guard.failed(error)
        if faults:
            guard.report(faults)
        result = original(*arguments, **keywords)
        if result[0] == _INVALID_VALUE:
            guard.report(copies.explain_refusal(call, ends, sides))
        return result

    return copy
