"""`with trtdebug.guard():`"""

from __future__ import annotations

import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import get_args

from trtdebug import records
from trtdebug.errors import TrtdebugError
from trtdebug.guarding import verdicts
from trtdebug.guarding.inside import PRIVATE_NAME, stopping
from trtdebug.guarding.messages import Translator
from trtdebug.model import Event
from trtdebug.observations import Fault, Gap

__tracebackhide__ = True


class GuardError(TrtdebugError, stopping.GuardError):
    """The guard found a fault. `cause` is a cause id; `details` has `tensor`, `needed` and so on."""

    exit_status = 1


class GuardWarning(RuntimeWarning):
    """The program breaks a rule of TensorRT's in a way that may work."""


class Guarded:
    """One guarded block."""

    def __init__(self, check_outputs: bool) -> None:
        self.check_outputs = check_outputs
        self.checked = 0  # calls and fenced allocations; set when the block ends
        self.unraised: list[Event] = []
        self._thread = threading.get_ident()

    def hear(self, faults: Sequence[bytes], can_raise: bool) -> None:
        """Raise at the faulty call. What cannot reach the block from there is kept for its end."""
        judged = [each for each in map(verdicts.judge, faults) if isinstance(each, Event)]
        if error := next((each for each in judged if each.role == "error"), None):
            if not (can_raise and threading.get_ident() == self._thread):
                self.unraised.append(error)
            if can_raise:
                raise GuardError(*verdicts.as_error(error))
        for each in judged:
            if each.role == "warning":
                warnings.warn(each.text, GuardWarning, stacklevel=4)

    def hear_native(self, messages: bytes, can_raise: bool) -> None:
        for seen in map(Translator().observe, messages.splitlines()):
            if isinstance(seen, Gap):
                self.note(records.encode(seen))
            elif isinstance(seen, get_args(Fault)):
                self.hear([records.encode(seen)], can_raise)

    def note(self, gap: bytes) -> None:
        # Not warnings.warn: a filter could make that an exception in the middle of an allocator.
        warnings.showwarning(f"trtdebug: {verdicts.judge(gap).text}", RuntimeWarning, __file__, 0, line="")


@contextmanager
def guard(*, check_outputs: bool = False, fences: bool = False) -> Iterator[Guarded]:
    """Check the TensorRT calls and copies made in this block, on any thread; raise GuardError at a fault.

    `check_outputs` also looks for NaN, Inf and never-written outputs. `fences` fences what is allocated
    from now on, for the rest of the process.
    """
    # Under `trtdebug run` the process has a guard already, and the libraries must not be hooked twice.
    package = PRIVATE_NAME if PRIVATE_NAME in sys.modules else "trtdebug"
    session = import_module(f"{package}.guarding.inside.startup").the_guard()
    block, before = Guarded(check_outputs), session.checked()
    session.listen(block, fences)
    try:
        yield block
    finally:
        session.leave(block)
        block.checked = session.checked() - before
        if block.unraised and isinstance(sys.exc_info()[1], (Exception, type(None))):
            raise GuardError(*verdicts.as_error(block.unraised[0]))
