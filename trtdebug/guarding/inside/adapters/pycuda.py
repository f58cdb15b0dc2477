"""Hooks PyCUDA's allocations and copies."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from ....observations import Fault
from .. import copies, sites
from ..copies import DEVICE, HOST
from ..memory import DriverBlock
from ..session import Guard

__tracebackhide__ = True

_COPYING = {"memcpy_htod": (DEVICE, HOST), "memcpy_dtoh": (HOST, DEVICE), "memcpy_dtod": (DEVICE, DEVICE)}


def attach(guard: Guard, driver: Any) -> None:
    guard.wrap(driver, "mem_alloc", _allocating, guard)
    for name, sides in _COPYING.items():
        for call in (name, f"{name}_async"):
            guard.wrap(driver, call, _copying, guard, call, sides)
    if hasattr(driver, "DeviceMemoryPool"):
        guard.wrap(driver.DeviceMemoryPool, "allocate", _allocating, guard)
        guard.wrap(driver.PooledDeviceAllocation, "free", _freeing, guard)


def _mark_freed(block: DriverBlock) -> None:
    if block.freed is None:
        block.freed = sites.here()


def _allocating(original: Callable[..., Any], guard: Guard) -> Callable[..., Any]:
    def record(allocation: Any, size: int) -> None:
        block = DriverBlock(int(allocation), int(size), sites.here(2), guard.driver)
        guard.memory.blocks.add(block)
        weakref.finalize(allocation, _mark_freed, block).atexit = False  # PyCUDA frees it with its object

    def allocate(*arguments: Any) -> Any:
        allocation = original(*arguments)
        guard.safely(record, allocation, arguments[-1])
        return allocation

    return allocate


def _freeing(original: Callable[..., Any], guard: Guard) -> Callable[..., Any]:
    def free(allocation: Any) -> None:
        block = guard.safely(lambda: guard.memory.blocks.find(int(allocation)))
        original(allocation)
        if block:
            _mark_freed(block)

    return free


def _copying(
    original: Callable[..., Any], guard: Guard, call: str, sides: tuple[str, str]
) -> Callable[..., Any]:
    def check(given: dict[str, Any]) -> list[Fault]:
        pair = given["dest"], given["src"]
        # The host buffer's size is the copy's.
        size = memoryview(pair[sides.index(HOST)]).nbytes if HOST in sides else int(given["size"])
        if not size:
            return []
        located = (copies.locate(guard.memory, pointer, side) for pointer, side in zip(pair, sides))
        faults = copies.check_copy(call, size, dict(zip(("destination", "source"), located)))
        guard.tally["copies"] += 1
        return faults

    def copy(*arguments: Any, **keywords: Any) -> Any:
        faults = guard.safely(check, dict(zip(("dest", "src", "size"), arguments), **keywords))
        if faults:
            guard.report(faults)
        return original(*arguments, **keywords)

    return copy
