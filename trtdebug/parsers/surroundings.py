"""What stands around a log's errors: their tracebacks, and the lines that show whether work went on."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trtdebug.logs.passage import LINES_AFTER, LINES_BEFORE, Passage
from trtdebug.logs.scan import Scan
from trtdebug.model import Event, Glimpses
from trtdebug.parsers.dialects import stacks
from trtdebug.parsers.text import tracebacks

_MOST_GLIMPSED = 20_000  # lines
_MOST_LOOKS_BACK = 200


class Surroundings:
    """It is asked only about an error's first sighting, which is read however a log is folded."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._glimpsed: dict[int, str] = {}
        self._looks_back = 0

    def keep_around(self, passage: Passage, index: int) -> None:
        if len(self._glimpsed) < _MOST_GLIMPSED:
            self._glimpse(passage, index - LINES_BEFORE, index + LINES_AFTER + 1)

    def glimpses(self, file: str) -> Iterator[Glimpses]:
        """Yield the lines that were kept, with the end of the log, once it has been scanned."""
        if self._glimpsed:
            ending = self._scan.ending()
            self._glimpse(ending, 0, len(ending.lines))
            yield Glimpses(file, *zip(*sorted(self._glimpsed.items()), strict=True))

    def with_its_traceback(self, event: Event, passage: Passage, index: int) -> Event:
        """Say what the line, and the traceback above it, show of whether the program meant to go on."""
        if not re.search(r"Error|Exception", passage.lines[index][:300]) or not event.fatal:
            return event._replace(details={**event.details, **stacks.raised_at(passage.lines, index)})
        header = tracebacks.header_above(passage.lines, index)
        if (header or 0) < LINES_BEFORE and passage.numbers[0] > 1 and self._looks_back < _MOST_LOOKS_BACK:
            self._looks_back += 1
            longer = self._scan.above(passage.numbers[index], tracebacks.LONGEST, tracebacks.HEADER)
            if same := [own for own in longer.own if longer.lines[own] == passage.lines[index]]:
                passage, index = longer, same[0]
                header = tracebacks.header_above(passage.lines, index)
        event = event._replace(details={**event.details, **stacks.raised_at(passage.lines, index)})
        if header is None:
            return event
        if len(self._glimpsed) < _MOST_GLIMPSED:
            self._glimpse(passage, header - LINES_BEFORE, header)
        event = tracebacks.with_its_origin(event, passage, header, index)
        return event._replace(fatal=False) if event.handling == "warned" else event

    def _glimpse(self, passage: Passage, start: int, end: int) -> None:
        near = slice(max(start, 0), end)
        self._glimpsed.update(zip(passage.numbers[near], passage.lines[near], strict=True))
