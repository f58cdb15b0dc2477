"""What the checks work on, and which of their findings stop a call."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ...observations import BadCaller, BadPointer, BadShape, Fault, Origin, Overlap, Overrun


class Buffer(NamedTuple):
    """What is known of the memory at an address."""

    address: int
    kind: str  # null, freed, host, pinned, managed or device
    start: int = 0
    size: int | None = None
    shape: tuple[int, ...] | None = None  # of the array that it holds
    itemsize: int = 1
    device: int | None = None
    context: int = 0  # 0 for memory that belongs to none
    origin: Callable[[], Origin] = Origin  # asked for only at a fault
    is_rounded: bool = False  # up, by malloc

    @property
    def left(self) -> int | None:
        """The bytes from the address to the end."""
        return None if self.size is None else self.start + self.size - self.address


class Need(NamedTuple):
    """What a call is about to do with a buffer."""

    role: str  # input or output of a `tensor`; source or destination of a `call`
    size: int
    shape: tuple[int, ...] | None = None
    dtype: str = ""
    itemsize: int = 1
    tensor: str = ""
    layout: str = ""  # a format that pads
    call: str = ""
    if_broadcast: int = 0  # the size of an implicit-batch input that the whole batch shares


def must_stop(fault: Fault) -> bool:
    """Would the call corrupt memory, or compute from garbage?"""
    if isinstance(fault, BadPointer):
        if fault.state == "misaligned":
            return fault.alignment < fault.itemsize
        return not (fault.reachable or fault.outcome or fault.state in ("freed-twice", "freed-within"))
    if isinstance(fault, Overlap):
        return fault.room > 0
    if isinstance(fault, BadShape):
        return not fault.was_tested
    if isinstance(fault, BadCaller):
        return fault.state == "second-thread"
    return isinstance(fault, Overrun)
