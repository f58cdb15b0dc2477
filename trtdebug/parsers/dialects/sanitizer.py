"""The records of compute-sanitizer's four tools, and of cuda-memcheck before them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from trtdebug.logs.passage import Passage
from trtdebug.model import Finding, observed
from trtdebug.observations import BadAccess, ErrorCount, Hazard, HazardKind, KernelPlace, Observation, Reach
from trtdebug.parsers.base import Parser
from trtdebug.parsers.dialects.stacks import SOURCE

_BAR = r"^.{0,80}?={5,} ?"
_ACCESS = (
    r"Invalid _*(global|shared|local|generic|constant)_* (read|write"
    r"|atomic|access)\w*(?: of size (\d[\d,]{0,8}))?"
)
_ADDRESS = r"(?:Address|[Aa]ccess (?:to|at)) (0x[0-9a-f]{1,16})"
_NEAREST = r"nearest allocation at (0x[0-9a-f]{1,16}) of size (\d[\d,]{0,19})"
_THREAD = r"[Tt]hread \((\d{1,9},\d{1,9},\d{1,9})\) in block \((\d{1,10},\d{1,9},\d{1,9})\)"
_PLACES = (
    rf"\bat 0x[0-9a-f]+ in (?:(?P<source>{SOURCE}):)?(?P<kernel>.+?)(?: \[\d+ hazards\])?$",
    rf"\bat (?P<kernel>.+)\+0x[0-9a-f]+(?: in (?P<source>{SOURCE}))?",
)
# The words in the title of each record that names its own kind.
_HAZARDS: dict[str, HazardKind] = {
    "race reported between": "shared-race",
    "hazard detected": "shared-race",
    "barrier error detected": "barrier",
    "uninitialized __": "unwritten-read",
    "uninitialized global": "unwritten-read",
    "uninitialized access at": "unwritten-copy",
    "= leaked ": "leak",
    "free-before-alloc on allocation": "early-free",
    "use-after-free on allocation": "late-use",
    "use-before-alloc on allocation": "early-use",
    "malloc/free error encountered": "kernel-free",
    "out-of-range shared or local address": "outside-shared",
    "misaligned shared or local address": "misaligned",
    "= stack overflow": "stack-overflow",
    "= warp illegal address": "illegal-address",
    "= warp misaligned address": "misaligned",
    "= warp out of range address": "outside-shared",
    "= illegal instruction": "illegal-instruction",
    "= warp illegal instruction": "illegal-instruction",
    "invalid parameter passed to tma": "tensor-copy",
    "host api memory access error": "copy-outside",
}
_ACCESS_TRIGGERS = ("invalid __", "invalid global", "invalid shared", "invalid local")
_RECORD_LINES = 12


class SanitizerParser(Parser):
    line_triggers = (*_ACCESS_TRIGGERS, *_HAZARDS, "error summary:", "leak summary:", "racecheck summary:")
    # Not "is out of bounds", which Python's IndexError says too.
    bulk_triggers = (*_ACCESS_TRIGGERS, "access to 0x", "access at 0x", "  address 0x", "= address 0x")

    def __init__(self, file: str) -> None:
        super().__init__(file)
        self._addresses: list[int] = []
        self._first: BadAccess | None = None
        self._first_line = 0
        self._all_printed = False

    def read_line(self, passage: Passage, index: int) -> Iterable[Finding]:
        line = passage.lines[index].lower()
        if "error summary:" in line:
            self._all_printed = "not printed" not in line
        seen = _observation(passage, index)
        if isinstance(seen, BadAccess) and not self._first:
            self._first, self._first_line = seen, passage.numbers[index]
        return [] if seen is None else [observed(seen, "sanitizer")]

    def read_bulk(self, text: str, first_line: int) -> None:
        found = re.findall(r" 0x([0-9a-f]{1,16}) is out of bounds", text)
        addresses = [int(address, 16) for address in found] + self._addresses
        self._addresses = [min(addresses), max(addresses)] if addresses else []

    def finish(self) -> Iterable[Finding]:
        if self._addresses:
            reach = Reach(self._addresses[0], self._addresses[1], self._first, self._all_printed)
            yield observed(reach, "sanitizer")._replace(file=self.file, line=self._first_line)


def _observation(passage: Passage, index: int) -> Observation | None:
    line = passage.lines[index]
    lowered = line.lower()
    if head := re.search(_ACCESS, line):
        return _bad_access(head, _record(passage, index))
    if title := next((title for title in _HAZARDS if title in lowered), None):
        # A paste may have lost the bars, but a sentence only mentions the record.
        is_a_record = "=====" in line or lowered.lstrip().startswith(title)
        return _hazard(_HAZARDS[title], _record(passage, index)) if is_a_record else None
    if total := re.search(r"(LEAK|RACECHECK) SUMMARY: [1-9]", line):
        return Hazard("leak" if total[1] == "LEAK" else "shared-race", is_a_total=True)
    total = re.search(r"ERROR SUMMARY: ([1-9]\d{0,17}) errors?$", line)
    return ErrorCount(int(total[1])) if total else None


def _record(passage: Passage, index: int) -> list[str]:
    """Return the record's lines without their bars, passing over the program's own output between them."""

    def lines() -> Iterator[str]:
        yield re.sub(_BAR, "", passage.lines[index])
        for line in passage.lines[index + 1 : index + _RECORD_LINES]:
            text = re.sub(_BAR, "", line)
            if (
                "Saved host backtrace" in text
                or re.search(_ACCESS, text)
                or (line.endswith("=====") and not text)
            ):
                return
            yield text

    return list(lines())


def _place(record: list[str]) -> KernelPlace:
    at = next((found for line in record for pattern in _PLACES if (found := re.search(pattern, line))), None)
    place = KernelPlace(at["kernel"], at["source"] or "") if at else KernelPlace()
    if found := re.search(_THREAD, "\n".join(record)):
        thread, block = (tuple(map(int, each.split(","))) for each in found.groups())
        return place._replace(thread=thread, block=block)
    return place


def _address(record: list[str]) -> int | None:
    found = re.search(_ADDRESS, "\n".join(record))
    return int(found[1], 16) if found else None


def _number(digits: str | None) -> int:
    return int((digits or "0").replace(",", ""))


def _hazard(kind: HazardKind, record: list[str]) -> Hazard:
    if leak := re.search(r"Leaked (\d[\d,]{0,24}) bytes", record[0]):
        return Hazard(kind, leaked=_number(leak[1]))
    is_unwritten = kind == "copy-outside" and "uninitialized" in " ".join(record).lower()
    return Hazard("unwritten-copy" if is_unwritten else kind, _place(record), _address(record))


def _bad_access(head: re.Match[str], record: list[str]) -> BadAccess:
    text = "\n".join(record)
    nearest = re.search(_NEAREST, text)
    return BadAccess(
        space=head[1],
        kind=head[2],
        size=_number(head[3]),
        address=_address(record),
        misaligned="is misaligned" in text,
        freed=bool(re.search("(?i)after memory is free|use-after-free", text)),
        base=int(nearest[1], 16) if nearest else None,
        allocation_size=_number(nearest[2]) if nearest else 0,
        place=_place(record),
    )
