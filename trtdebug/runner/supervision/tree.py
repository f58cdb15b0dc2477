"""Every process that a run started, those that left their parent included."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil

from trtdebug.runner.signals import catches
from trtdebug.runner.supervision.child import Child
from trtdebug.runner.tools.sanitizer import STATUS_SCRIPT

GRACE = 3.0
_DEBUGGERS = ("cuda-gdb", "gdb")
_TOOL_PROCESSES = (*_DEBUGGERS, "compute-sanitiz", "cuda-memcheck", "TreeLauncher")


class Tree:
    """The command's process and its descendants."""

    def __init__(self, child: Child) -> None:
        self._child = child
        self._known = {psutil.Process(child.root.pid)}

    def members(self) -> list[psutil.Process]:
        """Return those alive now, and remember them in case their parent dies."""
        alive = set(filter(_is_alive, self._known))
        pids = {process.pid for process in alive}
        for process in list(alive):
            with suppress(psutil.Error):
                if process.ppid() not in pids:
                    alive.update(filter(_is_alive, process.children(recursive=True)))
        self._known = alive
        keeper = {self._child.root.pid} - {self._child.pid}
        return [process for process in alive if process.pid not in keeper]

    def without_tools(self) -> list[psutil.Process]:
        """Return the program's own processes."""
        found = []
        for process in self.members():
            with suppress(psutil.Error):
                found += [process] * (not _is_a_tool(process))
        return found

    def signal_program(self, number: int) -> None:
        """Send a signal to the program, which may lie beneath the processes of a tool."""
        with suppress(psutil.Error):
            process = psutil.Process(self._child.pid)
            while _is_a_tool(process) and (below := process.children()):
                process = below[0]
            process.send_signal(number)

    def signal_all(self, number: int) -> None:
        for process in self.members():
            with suppress(psutil.Error):
                process.send_signal(number)

    def has_one_of(self, names: Sequence[str]) -> bool:
        with suppress(psutil.Error):
            return any(process.name() in names for process in self.members())
        return False

    def end(self, is_patient: Callable[[], bool] = bool) -> int:
        """Ask them all to stop, kill those that do not, and return how many there were.

        One that has a handler for the request is not killed while `is_patient()`.
        """
        members = self.members()
        for process in members:
            with suppress(psutil.Error):
                if process.name().startswith(_DEBUGGERS):
                    process.kill()  # or it reports the program's end as a crash of its own
        handling = [each for each in members if catches(each.pid, signal.SIGTERM)]
        for process in members:
            with suppress(psutil.Error):
                process.terminate()
                process.resume()  # a stopped process handles no signal
        deadline = time.monotonic() + GRACE
        while any(map(_is_alive, members if time.monotonic() < deadline else handling * is_patient())):
            time.sleep(0.02)
        deadline = time.monotonic() + GRACE  # one stuck in the driver outlives even SIGKILL
        while time.monotonic() < deadline and (survivors := self.members()):
            for process in survivors:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.02)
        return len(members)


def _is_a_tool(process: psutil.Process) -> bool:
    return process.name().startswith(_TOOL_PROCESSES) or STATUS_SCRIPT in process.cmdline()[:3]


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
