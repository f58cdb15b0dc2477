"""Where the guard's observations go: into the run's records, and to the innermost guarded block."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from ... import records
from ...observations import Fault, Gap
from . import channel, sites, stopping
from .driver import ILLEGAL_ADDRESS, DriverError
from .faults import must_stop

__tracebackhide__ = True  # pytest then ends its traceback at the program's line
_MOST_RECORDS = 200  # of one type and tensor, so that a flood cannot crowd another fault out
# These change as a loop meets one fault again.
_MEASURES = frozenset(
    "needed size offset wants holds address room refused not_finite first before after intact slack".split()  # noqa: SIM905
)


class Listener(Protocol):
    """A `with trtdebug.guard()` block. It gets records, since its types may be another copy of ours."""

    check_outputs: bool

    def hear(self, faults: Sequence[bytes], can_raise: bool) -> None: ...

    def hear_native(self, messages: bytes, can_raise: bool) -> None: ...

    def note(self, gap: bytes) -> None: ...


class Repeats:
    """Tells what has not been said yet."""

    def __init__(self) -> None:
        self._said: defaultdict[object, set[object]] = defaultdict(set)

    def is_new(self, group: object, key: object) -> bool:
        said = self._said[group]
        if key in said or len(said) >= _MOST_RECORDS:
            return False
        said.add(key)
        return True

    def is_new_fault(self, fault: Fault) -> bool:
        essence = tuple(value for name, value in zip(fault._fields, fault) if name not in _MEASURES)
        return self.is_new((type(fault), getattr(fault, "tensor", "")), (essence, must_stop(fault)))


class Reporter:
    """It writes records only in a process that `trtdebug run` started."""

    def __init__(self, under_run: bool) -> None:
        self.under_run = under_run
        self.tally: defaultdict[str, int] = defaultdict(int)  # by the fields of Tally
        self.listeners: list[Listener] = []
        self._repeats = Repeats()

    def safely(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run the guard's own code. If that fails, say so and return None."""
        try:
            return function(*arguments)
        except Exception as error:
            self.failed(error)
            return None

    def failed(self, error: Exception) -> None:
        if isinstance(error, DriverError) and error.status in (3, 4, *range(ILLEGAL_ADDRESS, 720)):
            return  # CUDA is not up, or the context is dead, and the program's own call will say so
        step = error.__traceback__
        while step and step.tb_next:
            step = step.tb_next
        place = f"{os.path.basename(step.tb_frame.f_code.co_filename)}:{step.tb_lineno}" if step else ""
        self.tally["failed"] += 1
        self.note(Gap("check-failed", f"{place}: {error!r}"), place)

    def note(self, gap: Gap, key: str = "") -> None:
        """Say something that is no fault, once."""
        if self._repeats.is_new(gap.kind, key or gap.reason):
            if self.under_run:
                channel.write(gap)
            elif self.listeners:
                self.listeners[-1].note(records.encode(gap))

    def report(self, faults: Iterable[Fault]) -> None:
        """Pass faults on, and raise GuardError if the call must not be made."""
        found = sorted(faults, key=must_stop, reverse=True)
        if not found:
            return
        stack = sites.stack(sites.here())
        found = [fault._replace(stack=stack) for fault in found]
        for fault in found if self.under_run else ():
            if self._repeats.is_new_fault(fault):
                channel.write(fault)
        if self.listeners:
            self.listeners[-1].hear([records.encode(fault) for fault in found], True)
        elif self.under_run and must_stop(found[0]):
            raise stopping.error_for(found[0])
