"""Decides by its outcome whether a call may take an input from ordinary host memory.

A plugin that reads the input on the CPU succeeds. A kernel that reads it faults, and overwrites nothing.
"""

from __future__ import annotations

from typing import Literal

from ...observations import BadPointer
from .driver import ILLEGAL_ADDRESS, Driver, DriverError
from .faults import Buffer, Need
from .pointers import bad_pointer


class Trial:
    """One execution context's doubtful inputs. An input that has passed is never waited for again."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._passed: set[str] = set()
        self.waiting: dict[str, tuple[Need, Buffer]] = {}

    def add(self, need: Need, buffer: Buffer) -> None:
        if need.tensor not in self._passed:
            self.waiting[need.tensor] = need, buffer

    def begin(self, stream: int) -> bool:
        """Say whether this call can be judged. Earlier work ends first, so that its fault is not blamed."""
        if not self._driver.context() or self._driver.is_capturing(stream):
            return False
        self._driver.wait(stream)
        return True

    def finish(self, stream: int, ran: bool) -> list[BadPointer]:
        try:
            self._driver.wait(stream)
        except DriverError as error:
            if error.status != ILLEGAL_ADDRESS:
                raise
            return self._blame("faulted")
        if not ran:
            return self._blame("refused")
        self._passed.update(self.waiting)
        self.waiting.clear()
        return []

    def _blame(self, outcome: Literal["refused", "faulted"]) -> list[BadPointer]:
        return [bad_pointer("doubtful", *doubt, outcome=outcome) for doubt in self.waiting.values()]
