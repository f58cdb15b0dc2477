"""The values of an application's numeric settings, wherever it prints them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from trtdebug.catalog import applications
from trtdebug.logs.passage import Passage
from trtdebug.model import Finding, Shown
from trtdebug.parsers.base import Parser

_PATTERNS = applications.amount_patterns()
_MOST_KEPT = 500  # the latest


class AmountParser(Parser):
    line_triggers = tuple(_PATTERNS)

    def __init__(self, file: str) -> None:
        super().__init__(file)
        self._shown: deque[Shown] = deque(maxlen=_MOST_KEPT)

    @staticmethod
    def needs_context(line: str) -> bool:
        return False

    @classmethod
    def matters_in_each_run(cls, line: str) -> bool:
        return True

    def read_line(self, passage: Passage, index: int) -> Iterable[Finding]:
        line = passage.lines[index].lower()
        for pattern in (each for trigger, some in _PATTERNS.items() if trigger in line for each in some):
            if number := applications.number_in(line, pattern):
                self._shown.append(Shown(pattern, number, self.file, passage.numbers[index]))
        return ()

    def finish(self) -> Iterable[Finding]:
        return self._shown
