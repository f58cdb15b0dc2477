"""Our own guard: a native library in every process, and more checks in each Python."""

from __future__ import annotations

from typing import ClassVar, cast, get_args

from trtdebug.catalog.findings import say
from trtdebug.guarding import launch, native
from trtdebug.observations import Blindness, Gap, Hooked, Tally
from trtdebug.runner.saved_log import SavedLog
from trtdebug.runner.tools.base import Job, Launch, Reading, Tool


class Guard(Tool):
    name = "guard"
    cost = 2
    checks: tuple[str, ...] = ("executes", "copies", "kernel-faults", "canaries")
    misses: tuple[str, ...] = ("reads", "shared-memory", "other-sanitizers")
    checks_outputs = True
    asks_questions = True
    fences: ClassVar[bool] = False

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._library = native.library(native.GUARD)
        if not self._library:
            self.checks, self.misses = ("python-executes", "python-copies"), ("kernels", "compiled-code")
        self.checks += ("outputs",) * job.check_outputs

    @classmethod
    def suits(cls, *, is_python: bool) -> bool:
        return is_python or bool(native.library(native.GUARD))

    def launch(self) -> Launch:
        job, library = self.job, self._library
        return Launch(
            defaults={"NVTX_INJECTION64_PATH": str(library)} if library else {},  # for the layers' names
            forced=launch.environment(job.environment, fences=self.fences, check_outputs=job.check_outputs),
            libraries=[library] if library else [],
        )

    def read(self, status: int, log: SavedLog) -> Reading:
        tallies = log.records(Tally)
        # A gap is written at once, while a process that is killed leaves no tally.
        for gap in log.records(Gap):
            is_made_up_for = gap.kind == "unknown-tensorrt" and any(tally.executes for tally in tallies)
            if gap.kind in get_args(Blindness) and not is_made_up_for:
                return Reading(status, cast(Blindness, gap.kind), gap.reason)
        if self._library and self.job.loaded.has_unguarded:
            return Reading(status, "process-unseen")
        if log.records(Hooked) or any(tally.checked for tally in tallies):
            return Reading(status)
        return Reading(status, "nothing-checked")


class Fence(Guard):
    name = "fence"
    cost = 3
    checks = (*Guard.checks, "fences")
    misses = ("slack", "shared-memory", "other-sanitizers")
    fences = True

    @classmethod
    def why_unavailable(cls) -> str | None:
        return None if native.library(native.GUARD) else say("tool.no-fences")
