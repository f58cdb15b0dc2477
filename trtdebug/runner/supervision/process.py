"""One child process tree, from its start to its end: output, time limit, signals and memory."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from trtdebug.errors import InputError
from trtdebug.observations import EndedBy
from trtdebug.runner.signals import Received, interruptions
from trtdebug.runner.supervision.child import Child
from trtdebug.runner.supervision.memory import MemoryWatch, Peaks
from trtdebug.runner.supervision.output import Output
from trtdebug.runner.supervision.tree import Tree

_TICK = 0.05
_LINGER = 2.0  # how long the output may stay open after the program has exited, when there is no timeout
_FOR_A_HANDLER = 60.0  # which may be saving a checkpoint
_LAST_LOOK, _HURRIED_LOOK = 10.0, 2.0  # whoever sent a signal may soon send SIGKILL
_PAGERS = ("less", "more", "most", "pager")


class Finished(NamedTuple):
    """How a process ended. A negative status is the signal that killed it."""

    status: int
    ended_by: EndedBy
    seconds: float
    peaks: Peaks
    left_running: int  # processes that outlived it and still hold the output
    cut_short: int  # such processes that had to be ended


def supervise(
    command: Sequence[str],
    environment: Mapping[str, str],
    output: Output,
    *,
    folder: Path | None,
    timeout: float | None,
    has_faulted: Callable[[], bool],
    look_at: Callable[[Sequence[int]], None],
    before_stopping: Callable[[Sequence[psutil.Process], float], None],
    at_ctrl_c: Callable[[Sequence[psutil.Process], float], None],
    cancel: threading.Event | None,
    stdin: int | None,
) -> Finished:
    """Run a command until it exits or must be stopped."""
    started = time.monotonic()
    with interruptions() as received:

        def reason_to_stop() -> EndedBy | None:
            if received.stopping or output.reader_left or (cancel and cancel.is_set()):
                return "interrupt"
            if timeout is not None and time.monotonic() - started >= timeout:
                return "timeout"
            return "fault" if has_faulted() else None

        try:
            with output.writing_end() as writing:
                child = Child(command, environment, cwd=folder, stdin=stdin, stdout=writing, stderr=writing)
        except OSError as error:
            output.finish()
            missing = isinstance(error, FileNotFoundError)
            why = "its interpreter or loader is missing" if missing else error.strerror
            raise InputError(f"{command[0]} could not be started: {why}") from error
        tree = Tree(child)
        memory = MemoryWatch(tree, look_at)

        def wait(is_done: Callable[[float], bool]) -> EndedBy | None:
            while not is_done(_TICK):
                memory.sample()
                _pass_on_signals(received, child, tree)
                _tend_terminal(output, tree)
                if reason := reason_to_stop():
                    return reason
            return None

        ended_by = None
        try:
            ended_by = wait(child.exited.wait)
            seconds, left_running, cut_short = time.monotonic() - started, 0, 0
            if ended_by:
                if received.stopping == [signal.SIGINT]:
                    at_ctrl_c(tree.without_tools(), _HURRIED_LOOK)
                is_patient = _wait_for_its_handler(received, child)
                if ended_by == "timeout" or received.stopping:
                    before_stopping(tree.without_tools(), _HURRIED_LOOK if received.stopping else _LAST_LOOK)
                if ended_by == "timeout" and child.exited.wait(_TICK):  # by itself, at the last moment
                    ended_by = None
                tree.end(is_patient)
                seconds = time.monotonic() - started
            else:
                patience = math.inf if timeout else time.monotonic() + _LINGER
                if (
                    wait(lambda tick: output.is_closed(tick) or time.monotonic() > patience)
                    or received.stopping
                ):
                    cut_short = tree.end()
                elif output.is_held():
                    left_running = len(tree.members()) or 1
            child.exited.wait(_LINGER)
        except BaseException:
            tree.end()
            raise
        finally:
            child.leave()
            output.finish(waits_for_the_reader=not (ended_by or timeout))
    if received.stopping:  # Ctrl-C reaches the program too, which may exit before we look
        ended_by = "interrupt"
    return Finished(child.status, ended_by or "exit", seconds, memory.peaks(), left_running, cut_short)


def _pass_on_signals(received: Received, child: Child, tree: Tree) -> None:
    while received.for_the_program:
        number = received.for_the_program.pop(0)
        time.sleep(_TICK)  # for the keeper's word on it
        if not child.has_had(number):
            tree.signal_program(number)


def _tend_terminal(output: Output, tree: Tree) -> None:
    if terminal := output.channel.terminal:
        if terminal.follow_size():
            tree.signal_all(signal.SIGWINCH)
        terminal.pass_on_modes()
        # A pager reads its keys from the terminal that it writes to.
        if terminal.unread_keys() and tree.has_one_of(_PAGERS):
            terminal.pass_on_keys()


def _wait_for_its_handler(received: Received, child: Child) -> Callable[[], bool]:
    """After a signal, the program's handler has its time, until a second one. Return whether it still has."""
    deadline = time.monotonic() + _FOR_A_HANDLER

    def is_patient() -> bool:
        return len(received.stopping) == 1 and time.monotonic() < deadline

    if received.stopping == [signal.SIGINT] and not child.exited.wait(_TICK) and child.has_had(signal.SIGINT):
        while is_patient() and not child.exited.wait(_TICK):
            pass
    return is_patient
