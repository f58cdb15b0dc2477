"""Each thread's stack, in C++ and Python. Its lines are looked up once the program is gone."""

from __future__ import annotations

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import psutil

from trtdebug.diagnosis.rules import stacks
from trtdebug.guarding import native
from trtdebug.guarding.symbols import Symbols, demangle
from trtdebug.observations import Frame, Process, Threads
from trtdebug.runner.hangs.unwinding import Call, Unwinder, unwinder
from trtdebug.runner.source import quote, shortened

if TYPE_CHECKING:
    from pystack.types import PyCodeObject

_READERS_STACK = 1 << 30  # address space only: PyStack calls itself once for each Python frame
_RANKS = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK")
_INTERPRETER = r"(?:.*/)?(?:lib)?python[\d.]*t?(?:\.so[\d.]*)?$"
_INNERMOST_KEPT, _OWN_KEPT = 16, 4
_LONGEST_NAME = 120
_PROCESSES_A_LINE = 100


class _Thread(NamedTuple):
    process: Process
    is_main: bool
    calls: tuple[Call, ...] = ()
    python: tuple[Frame, ...] = ()
    is_stuck: bool = False
    unread: str = ""


class Snapshot:
    def __init__(self) -> None:
        self._threads: dict[int, _Thread] = {}
        self._is_over = False

    def take(self, processes: Sequence[psutil.Process], seconds: float) -> None:
        """Leave the processes suspended, so that a call which we interrupt cannot fail before SIGTERM comes.

        No helper process can do this, because Ubuntu lets only a process's ancestors trace it.
        """
        if find_spec("pystack") is None:  # it is made for Linux alone
            return
        import logging  # most runs never get here

        logging.getLogger("pystack").addHandler(logging.NullHandler())
        described = {}
        for process in sorted(processes, key=lambda each: each.pid):
            with suppress(psutil.Error, OSError):
                described[process] = _describe(process)
                self._threads[process.pid] = _Thread(described[process], True, unread="timed out")
                if not _is_traced(process):  # its debugger would report the signal
                    process.suspend()
        reader = threading.Thread(target=self._read, args=(described,), daemon=True)
        usual = threading.stack_size(_READERS_STACK)
        with suppress(RuntimeError):  # under a limit on address space
            reader.start()
            reader.join(seconds)
        threading.stack_size(usual)
        self._is_over = True

    def observations(self, folder: Path) -> Iterator[Threads]:
        """Yield one for each distinct stack, since a log's lines that differ only in digits are folded."""
        threads = Counter(list(self._threads.values()))
        lines = Symbols().calls_at({call[:2] for thread in threads for call in thread.calls})
        alike: dict[Threads, list[Process]] = defaultdict(list)
        for thread, count in threads.items():
            frames = [
                frame._replace(function=_short_name(frame.function))
                for call in thread.calls
                if not native.is_ours(call.library)
                for frame in _frames(call, lines.get(call[:2], ()))
            ]
            stack = _telling([*frames, *thread.python], folder)
            own = stacks.own_frame(stack)
            code = quote(own.source, folder) if own else ""
            seen = Threads((), count, thread.is_main, stack, code, thread.is_stuck, thread.unread)
            alike[seen].append(thread.process)
        for seen, processes in alike.items():
            for first in range(0, len(processes), _PROCESSES_A_LINE):
                yield seen._replace(processes=tuple(processes[first : first + _PROCESSES_A_LINE]))

    def _read(self, described: Mapping[psutil.Process, Process]) -> None:
        for process, description in takewhile(lambda _: not self._is_over, described.items()):
            with suppress(psutil.Error), unwinder(process.pid) as reader:
                python = _python_stacks(process.pid)
                for number in (thread.id for thread in process.threads()):
                    thread = _Thread(description, number == process.pid, python=python.get(number, ()))
                    with suppress(psutil.Error):
                        self._threads[number] = _with_calls(thread, number, reader)


def _describe(process: psutil.Process) -> Process:
    variables: dict[str, str] = {}
    with suppress(psutil.AccessDenied):
        variables = process.environ()
    rank = next((variables[name] for name in _RANKS if variables.get(name, "").isdecimal()), "")
    is_running = process.status() == psutil.STATUS_RUNNING
    return Process(process.pid, process.name(), process.ppid(), rank, is_running)


def _is_traced(process: psutil.Process) -> bool:
    return re.search(rb"TracerPid:\s*[1-9]", Path(f"/proc/{process.pid}/status").read_bytes()) is not None


def _with_calls(thread: _Thread, number: int, reader: Unwinder) -> _Thread:
    if psutil.Process(number).status() == psutil.STATUS_DISK_SLEEP:  # it would never pause for us
        return thread._replace(is_stuck=True)
    try:
        calls = reader.stack(number)
    except OSError as error:
        return thread._replace(unread=str(error))
    if thread.python:
        calls = list(takewhile(lambda call: not re.match(_INTERPRETER, call.library), calls))
    return thread._replace(calls=tuple(calls))


def _python_stacks(process: int) -> dict[int, tuple[Frame, ...]]:
    from pystack.engine import get_process_threads

    with suppress(Exception):  # it has several errors for a process that is not Python, or has moved on
        return {
            thread.tid: tuple(_python_frames([frame.code for frame in thread.frames]))
            for thread in get_process_threads(process, stop_process=False)
        }
    return {}


def _python_frames(outermost_first: Sequence[PyCodeObject]) -> Iterator[Frame]:
    for code in reversed(outermost_first):
        if code.scope == "_bootstrap" and "multiprocessing" in code.filename:
            return  # what lies beyond it ran in the parent, before the fork
        # PyStack garbles text that is not ASCII.
        name, file = (text if text.isprintable() else "?" for text in (code.scope, code.filename))
        yield Frame(name, f"{file}:{code.location.lineno}")


def _frames(call: Call, with_lines: Sequence[Frame]) -> Sequence[Frame]:
    if any(frame.source for frame in with_lines):
        return with_lines
    return [Frame(demangle(call.symbol), library=call.library)] if call.symbol else []


def _short_name(function: str) -> str:
    """Drop a C++ function's result, parameters and template arguments."""
    name = function.replace("(anonymous namespace)::", "")
    while (shorter := re.sub(r"(?<=\w)<[^<>]*>", "", name)) != name:
        name = shorter
    return re.sub(r"^\w+ (?=[\w:]+\()|(?<!operator)\(.*", "", name)[:_LONGEST_NAME]


def _telling(frames: Sequence[Frame], folder: Path) -> tuple[Frame, ...]:
    """Keep the innermost calls, the user's own, and what those called."""
    own = stacks.own_frames(frames)
    places = [index for index, frame in enumerate(frames) if frame in own][:_OWN_KEPT]
    kept = {*range(_INNERMOST_KEPT), *places, *(index - step for index in places[:1] for step in (1, 2, 3))}
    return tuple(
        frame._replace(source=shortened(frame.source, folder)) if frame in own else frame
        for index, frame in enumerate(frames)
        if index in kept
    )
