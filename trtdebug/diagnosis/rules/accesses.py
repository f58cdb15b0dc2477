"""The arithmetic of a kernel's bad access: a null pointer, an overrun or a stale pointer."""

from __future__ import annotations

from collections.abc import Iterator

from trtdebug.catalog.findings import remedy, say, suspects
from trtdebug.diagnosis.rules import kernels, sizes
from trtdebug.model import Event, Fact, Finding, Suspect
from trtdebug.observations import NULL_PAGE, NULL_PLUS_INDEX, BadAccess, Reach

_ALLOCATION_ALIGNMENT = 256
_ALLOCATION_STEP = 512
_JUST_BEFORE = 4096
_NEXT_DOOR = 1 << 21  # the driver maps 2 MiB at a time; farther away, any stray index could land
_INDEX_OVERFLOW = 1 << 31
_DEVICE_ADDRESS_SPAN = 1 << 40  # a process's device allocations lie this close together
_STACK = 0x7FFC_0000_0000


def padding_of(size: int) -> int:
    """Return the bytes by which CUDA rounds an allocation up."""
    return -size % _ALLOCATION_STEP


def bad_access(seen: BadAccess, event: Event) -> Iterator[Finding]:
    details = kernels.details_of(seen.place, seen.address)
    if seen.base is not None:
        details |= {"allocation_base": f"{seen.base:#x}", "allocation_size": str(seen.allocation_size)}
    if seen.size:
        details["access_size"] = str(seen.size)
    summary = say(
        "access.misaligned" if seen.misaligned else "access.invalid", kind=seen.kind, space=seen.space
    )
    yield event._replace(role="error", summary=summary, suspects=_causes(seen), details=details)


def reach(seen: Reach, event: Event) -> Iterator[Finding]:
    """Only a run of accesses that starts at the buffer's very end says how large it should have been."""
    if seen.lowest != seen.highest:
        yield Fact("address_range", f"{seen.lowest:#x} to {seen.highest:#x}", event.file)
    first = seen.first
    if not (seen.is_whole and first and first.base and seen.lowest == first.base + first.allocation_size):
        return
    size, needed = first.allocation_size, seen.highest - first.base + (first.size or 1)
    if not size or needed == size + padding_of(size):
        return  # with no padding, the rest of the overrun is in the next allocation, unseen
    yield Fact("needed", str(needed), event.file)
    if times := sizes.batch_of(needed, size, by_rows=any(first.place.block)):
        causes = suspects("access.whole-batches", needed=needed, times=times)
        yield event._replace(role="hint", summary=causes[0].note, suspects=causes)


def _causes(seen: BadAccess) -> tuple[Suspect, ...]:
    is_null = seen.space not in ("shared", "local") and seen.address is not None and seen.address < NULL_PAGE
    if seen.misaligned and not is_null:
        address = "of the access" if seen.address is None else f"{seen.address:#x}"
        return suspects("access.not-a-multiple", address=address, size=seen.size or "its size")
    if seen.space in ("shared", "local"):
        return suspects("access.not-a-buffer", space=seen.space)
    if seen.freed:
        return suspects("access.freed")
    return kernels.by_owner(seen.place.kernel) if seen.address is None else _by_address(seen, seen.address)


def _by_address(seen: BadAccess, address: int) -> tuple[Suspect, ...]:
    kernel, offset = seen.place.kernel, address - (seen.base or 0)
    if address < NULL_PLUS_INDEX:
        return suspects("access.null" if address < NULL_PAGE else "access.null-plus-index", address=address)
    if _STACK <= address < 1 << 47 and abs(offset) > _INDEX_OVERFLOW:
        return suspects("access.on-the-stack", address=address)
    if seen.base is None or not seen.allocation_size:
        return kernels.by_owner(kernel)
    if abs(offset) > _DEVICE_ADDRESS_SPAN:
        return suspects("access.far-from-the-gpu", address=address)
    if _starts_at_a_missing_allocation(seen, address, offset):
        distance = max(-offset, offset - seen.allocation_size)
        if distance > _NEXT_DOOR:
            first, *rest = suspects("access.missing-or-wild", address=address, distance=distance)
            return first._replace(fixes=(remedy("trace-the-pointer"),)), *rest
        return suspects("access.missing-allocation", address=address)
    verb = say("access.reading" if seen.kind == "read" else "access.writing")
    if -_JUST_BEFORE <= offset < 0 and not kernels.is_library_kernel(kernel):
        return suspects("access.before-the-start", verb=verb, distance=-offset)
    if offset < 0 or offset - seen.allocation_size >= _INDEX_OVERFLOW:
        return kernels.by_owner(kernel, say("access.far-from-a-buffer", distance=abs(offset)))
    return _past_the_end(seen, offset, verb)


def _starts_at_a_missing_allocation(seen: BadAccess, address: int, offset: int) -> bool:
    """The first block works on the start of its buffer, so there a fault means that the pointer is bad."""
    thread = seen.place.thread
    if not thread or any(seen.place.block) or any(thread[1:]):
        return False
    aligned = (address - thread[0] * seen.size) % _ALLOCATION_ALIGNMENT == 0
    return aligned and not 0 <= offset - thread[0] * seen.size <= seen.allocation_size


def _past_the_end(seen: BadAccess, offset: int, verb: str) -> tuple[Suspect, ...]:
    size, thread = seen.allocation_size, seen.place.thread
    past = say("access.past-the-end", size=size, verb=verb, offset=offset)
    if kernels.is_library_kernel(seen.place.kernel):
        return kernels.by_owner(seen.place.kernel, past)
    blocks = [index for index in seen.place.block if index]
    if len(blocks) == 1 and thread:
        block = blocks[0]
        row, remainder = divmod(offset - thread[0] * seen.size, block)
        # Within one size past the end, that cannot be told from a last block with no check of its bounds.
        if 1 < block == offset // size and (remainder or not row or size % row):
            row, remainder = size, 0  # each thread of the block loops over its row
        if row > 0 and not remainder:
            rows, spare = divmod(size, row)
            if not spare:
                return suspects(
                    "access.too-few-rows", rows=rows, s="s" * (rows != 1), row=row, block=block, verb=verb
                )
            if rows == block:
                return suspects("access.last-block", past=past)
    return suspects("access.index-or-size", past=past)
