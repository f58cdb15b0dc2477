"""What else the guard finds wrong with a call: its pointers, shapes, thread and results."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from trtdebug.catalog.findings import say
from trtdebug.diagnosis.rules.guard import at, found, history, subject
from trtdebug.model import Event, Finding, Step
from trtdebug.observations import (
    BadCaller,
    BadPointer,
    BadShape,
    BadValues,
    OutOfMemory,
)

_WIDEST_LOAD = 16  # a lesser alignment than TensorRT's works until a kernel makes a wider load


def bad_pointer(seen: BadPointer, event: Event) -> Iterator[Finding]:
    name: str = seen.state
    if seen.state == "null" and seen.tensor:
        name = "unset"
    elif seen.state == "doubtful":
        name = "doubtful-faulted" if seen.outcome == "faulted" else "doubtful-refused"
    elif seen.state == "misaligned" and seen.alignment >= seen.itemsize:
        name = "underaligned"
    elif seen.state == "other-context" and seen.reachable:
        name = "reachable-context"
    yield found(
        seen,
        event,
        f"call.{name}",
        *history(seen.origin),
        is_warning=seen.reachable or seen.alignment >= _WIDEST_LOAD,
        subject=subject(seen.role, seen.tensor, seen.call),
        address=seen.address,
        alignment=seen.alignment,
        gpu=seen.gpu,
        engine_gpu=seen.engine_gpu,
    )


def bad_shape(seen: BadShape, event: Event) -> Iterator[Finding]:
    """A program that branched on the refusal may mean to go on with the old shape."""
    key = "call.shape-unset" if seen.refused is None else "call.shape-refused"
    where = at("call.refused-at", seen.refused_at)
    fixes = (Step(say("call.shape-unset-fix", tensor=seen.tensor)),) * (seen.refused is None)
    yield found(
        seen,
        event,
        key,
        *where,
        is_warning=seen.was_tested,
        fixes=fixes,
        tensor=seen.tensor,
        shape=seen.refused,
    )


def bad_caller(seen: BadCaller, event: Event) -> Iterator[Finding]:
    yield found(seen, event, f"call.caller-{seen.state}")


def bad_values(seen: BadValues, event: Event) -> Iterator[Finding]:
    if not seen.not_finite:
        yield found(seen, event, "call.unwritten", tensor=seen.tensor, size=seen.size)
        return
    own = "call.not-finite-in-float32" if seen.holds.dtype == "float32" else "call.not-finite"
    total = prod(seen.holds.shape or ())
    count = say("call.count", tensor=seen.tensor, count=seen.not_finite, total=total, first=seen.first)
    yield found(seen, event, "call.bad-input" if seen.bad_input else own, count=count, input=seen.bad_input)


def out_of_memory(seen: OutOfMemory, event: Event) -> Iterator[Finding]:
    yield found(seen, event, "call.no-room", size=seen.size)
