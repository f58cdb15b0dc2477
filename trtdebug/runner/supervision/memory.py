"""Peak memory of a process tree, and whether the kernel killed something for lack of it."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from trtdebug.probe.gpus import gpus
from trtdebug.runner import gpu_memory
from trtdebug.runner.supervision.tree import Tree

_SHARE_OF_TIME = 0.02  # that sampling may take


class Peaks(NamedTuple):
    """Bytes, as sampled; None where it could not be measured."""

    host: int | None
    host_limit: int
    gpu: int | None
    oom_kills: int | None  # by the kernel, during the run, in this container or on this machine


class MemoryWatch:
    """Samples a tree's resident and GPU memory."""

    def __init__(self, tree: Tree, look_at: Callable[[Sequence[int]], None] = lambda _: None) -> None:
        self._look_at = look_at  # which shares the time for sampling
        self._tree = tree
        self._host = self._gpu = 0
        self._kills_before = _oom_kills()
        self._next_sample = 0.0

    def sample(self) -> None:
        """Take a sample, unless the last was too recent for what it cost."""
        gpus()  # starting NVML is not part of a sample's cost
        started = time.monotonic()
        if started < self._next_sample:
            return
        members = self._tree.members()
        self._look_at([process.pid for process in members])
        self._host = max(self._host, sum(map(_resident, members)))
        self._gpu = max(self._gpu, gpu_memory.held_by({process.pid for process in members}))
        self._next_sample = started + min((time.monotonic() - started) / _SHARE_OF_TIME, 1.0)

    def peaks(self) -> Peaks:
        """Return the highest samples so far."""
        before, after = self._kills_before, _oom_kills()
        kills = None if before is None or after is None else after - before
        return Peaks(self._host or None, host_limit(), self._gpu or None, kills)


def _resident(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.Error:
        return 0


def host_limit() -> int:
    """Return the memory that this process may use: the machine's, or its container's or job's."""
    limits = (_number(group / "memory.max", r"^(\d+)") for group in _control_groups())
    version_1 = _number(Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"), r"^(\d+)")
    return min(filter(None, (psutil.virtual_memory().total, version_1, *limits)))


def _oom_kills() -> int | None:
    counters = [group / "memory.events" for group in _control_groups()]
    counters += [Path("/sys/fs/cgroup/memory/memory.oom_control"), Path("/proc/vmstat")]
    counts = (_number(counter, r"(?m)^oom_kill (\d+)") for counter in counters)
    return next((count for count in counts if count is not None), None)


def _control_groups() -> list[Path]:
    """Return this process's control group and those above it, innermost first."""
    found = re.search(r"(?m)^0::/(.*)", _text(Path("/proc/self/cgroup")))
    own = Path(found[1] if found else "")
    return [Path("/sys/fs/cgroup", group) for group in (own, *own.parents)]


def _number(file: Path, pattern: str) -> int | None:
    found = re.search(pattern, _text(file))
    return int(found[1]) if found else None


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="ascii", errors="replace")
    except OSError:
        return ""
