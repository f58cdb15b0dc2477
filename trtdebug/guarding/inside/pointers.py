"""Whether an address can serve a call. Pure functions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ...observations import Array, BadPointer, Overlap, Overrun, PointerState
from .conventions import is_one_state
from .faults import Buffer, Need

_TENSORRT_ALIGNMENT = 256


def bad_pointer(state: PointerState, need: Need, buffer: Buffer, **fields: Any) -> BadPointer:
    return BadPointer(state, need.role, need.call, need.tensor, origin=buffer.origin(), **fields)


def check_exists(need: Need, buffer: Buffer) -> BadPointer | None:
    if buffer.kind not in ("null", "freed"):
        return None
    return bad_pointer("null" if buffer.kind == "null" else "freed", need, buffer)


def check_size(need: Need, buffer: Buffer) -> Overrun | None:
    """Compare a need with what is left of its buffer."""
    offset = buffer.address - buffer.start
    if buffer.size is None or offset + need.size <= buffer.size or 0 < need.if_broadcast == buffer.left:
        return None
    return Overrun(
        need.size,
        buffer.size,
        offset,
        need.role,
        need.call,
        buffer.kind in ("host", "pinned"),
        need.tensor,
        Array(need.shape, need.itemsize, need.dtype, need.layout),
        Array(buffer.shape, buffer.itemsize),
        buffer.origin(),
        is_rounded=buffer.is_rounded,
    )


def check_on_device(need: Need, buffer: Buffer, gpu_reads_pageable: bool = False) -> BadPointer | None:
    """Find ordinary host memory where a kernel will read or write."""
    if buffer.kind != "host":
        return None
    if not buffer.start:
        return bad_pointer("unknown", need, buffer, address=buffer.address, reachable=gpu_reads_pageable)
    return bad_pointer("host", need, buffer, reachable=gpu_reads_pageable)


def check_on_host(need: Need, buffer: Buffer) -> BadPointer | None:
    """Find device memory where the CPU will read or write, as it does a shape tensor."""
    return bad_pointer("device", need, buffer) if buffer.kind == "device" else None


def check_alignment(need: Need, buffer: Buffer) -> BadPointer | None:
    alignment = buffer.address & -buffer.address
    if alignment >= _TENSORRT_ALIGNMENT:
        return None
    return bad_pointer("misaligned", need, buffer, alignment=alignment, itemsize=need.itemsize)


def check_owner(need: Need, buffer: Buffer, device: int, reachable: bool) -> BadPointer | None:
    """Describe device memory of another context than the engine's, which can or cannot reach it."""
    if buffer.device == device:
        return bad_pointer("other-context", need, buffer, reachable=reachable)
    if reachable:  # peer access was enabled on purpose
        return None
    return bad_pointer("other-gpu", need, buffer, gpu=buffer.device, engine_gpu=device)


def check_overlaps(tensors: Sequence[tuple[Need, Buffer]], aliases: dict[str, str]) -> Iterator[Overlap]:
    """Find outputs that share bytes with another tensor. `aliases` are the pairs that the engine wants so."""
    ordered = sorted(tensors, key=lambda tensor: tensor[1].address)
    for index, (first, below) in enumerate(ordered):
        for second, above in ordered[index + 1 :]:
            room = above.address - below.address
            if room >= first.size:
                break
            one, other = first.tensor, second.tensor
            if first.role == second.role == "input" or other == aliases.get(one) or one == aliases.get(other):
                continue
            alike = (first.shape, first.dtype, first.layout) == (second.shape, second.dtype, second.layout)
            if room or not (alike and first.role != second.role and is_one_state(one, other)):
                yield Overlap(first.role, one, second.role, other, first.size, room, alike, below.origin())
