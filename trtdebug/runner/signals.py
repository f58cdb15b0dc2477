"""The signals that reach us while a program runs."""

from __future__ import annotations

import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP")
_FOR_THE_PROGRAM = ("SIGQUIT", "SIGUSR1", "SIGUSR2")


class Received:
    """A signal handler that only takes note."""

    def __init__(self) -> None:
        self.stopping: list[int] = []
        self.for_the_program: list[int] = []

    def __call__(self, number: int, _frame: object) -> None:
        (self.stopping if signal.Signals(number).name in _STOPPING else self.for_the_program).append(number)


@contextmanager
def interruptions() -> Iterator[Received]:
    """Collect signals instead of dying of them. An inner use shares what an outer one collects."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    names = (*_STOPPING, *_FOR_THE_PROGRAM) if on_main_thread else ()
    handlers = {number: signal.getsignal(number) for number in signal.Signals if number.name in names}
    # nohup ignores SIGHUP on purpose.
    previous = {
        number: handler for number, handler in handlers.items() if handler not in (signal.SIG_IGN, None)
    }
    received = next((each for each in previous.values() if isinstance(each, Received)), Received())
    for number in previous:
        signal.signal(number, received)
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def catches(process: int, number: int) -> bool:
    """Tell whether Linux shows that a process has a handler for a signal."""
    with suppress(OSError):
        caught = re.search(rb"SigCgt:\s*(\w+)", Path(f"/proc/{process}/status").read_bytes())
        return bool(caught and int(caught[1], 16) >> number - 1 & 1)
    return False
