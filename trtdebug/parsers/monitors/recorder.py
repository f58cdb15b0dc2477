"""Keeps a monitor's log of any length in a fixed amount of memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from trtdebug.model import Line
from trtdebug.model.measurements import BUSY, Counted, Flag, Flagged, Sample, Telemetry

MOST_GPUS = 64
MOST_KEPT = 1024
_MOST_REMEMBERED = 20_000
_IS_BUSY = bytes(load >= BUSY for load in range(256))

Row = TypeVar("Row")


def number(text: str) -> float | None:
    """The figure that starts a field, or None for `N/A`, `-` and the like."""
    try:
        value = float(text.strip().partition(" ")[0].rstrip("%"))
    except ValueError:
        return None
    return value if 0 <= value < 1e12 else None


class Recorder(Generic[Row]):
    """Exact load counts, peaks and flags, and evenly spaced rows that are parsed in full only at the end."""

    def __init__(self) -> None:
        self.total = 0
        self._rows: list[Row] = []
        self._stride = 1
        self._working: Counter[int] = Counter()
        self._idle_tail: Counter[int] = Counter()
        self.peaks: dict[str, float] = {}
        self.throttled: dict[str, Counted] = {}
        self._seen: dict[str, set[str]] = {}  # readings repeat, and converting them is the slow part
        self._flags: dict[Flag, Flagged] = {}

    def add_rows(self, rows: Sequence[Row]) -> None:
        self._rows += rows[-self.total % self._stride :: self._stride]
        self.total += len(rows)
        while len(self._rows) > MOST_KEPT:
            del self._rows[1::2]
            self._stride *= 2

    def add_loads(self, fields: Sequence[str]) -> None:
        known = {field: min(round(load), 100) for field in set(fields) if (load := number(field)) is not None}
        loads = bytes(map(known.__getitem__, filter(known.__contains__, fields)))
        busy = loads.translate(_IS_BUSY)
        end = busy.rfind(1) + 1
        if end:
            start = 0 if self._working else busy.find(1)
            self._working.update(self._idle_tail)
            self._idle_tail.clear()
            self._working.update(loads[start:end])
        if self._working:
            self._idle_tail.update(loads[end:])

    def add_peak(self, name: str, fields: Iterable[str]) -> None:
        seen = self._seen.setdefault(name, set())
        new = set(fields) - seen
        if len(seen) < _MOST_REMEMBERED:
            seen |= new
        values = [value for value in map(number, new) if value is not None]
        if values:
            self.peaks[name] = max(self.peaks.get(name, 0), *values)

    def add_flag(self, flag: Flag, line: Line, samples: int = 1) -> None:
        first = self._flags.get(flag, Flagged(line, 0))
        self._flags[flag] = Flagged(first.line, first.samples + samples)

    def telemetry(self, tool: str, file: str, parse: Callable[[Row], Sample], device: str = "") -> Telemetry:
        samples = tuple(map(parse, self._rows))
        return Telemetry(
            tool, file, device, self.total, self._working, samples, self.peaks, self._flags, self.throttled
        )
