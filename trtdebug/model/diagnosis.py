"""What the findings add up to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from trtdebug.model.findings import Confidence, Event, Note, Series, Step, Table
from trtdebug.observations import EndedBy

Verdict = Literal["fault", "degraded", "clean", "unknown"]
NEWEST_FIRST = {"log_order": "newest first"}  # among an incident's details: later errors have lower lines


class RankedCause(NamedTuple):
    """A cause as one incident supports it, with the fixes that suit this user's stack."""

    id: str
    title: str
    confidence: Confidence
    evidence: tuple[Note, ...]
    fixes: tuple[Step, ...]
    confirm: Step
    scenario: str | None = None


@dataclass(frozen=True)
class Incident:
    """One fault: its first error, the errors that follow from it, and what causes it."""

    verdict: Literal["fault", "degraded"]
    summary: str
    root: Event  # its `line` is None for a finding with no single line
    followers: tuple[Event, ...]
    causes: tuple[RankedCause, ...]
    next_step: str
    fingerprint: str
    details: Mapping[str, str]  # of all its events, with host, rank, process and time where known
    notes: tuple[Note, ...] = ()
    command: str | None = None  # that started its run, where the log shows it


class LogInfo(NamedTuple):
    """A log that was read."""

    name: str
    lines: int


class RunInfo(NamedTuple):
    """How a program was run."""

    tool: str
    command: tuple[str, ...]  # exactly as started, the tool and its flags included
    environment: Mapping[str, str]  # the variables that bear on the check
    program_exit: int | None
    seconds: float
    ended_by: EndedBy = "exit"
    log: str | None = None
    checked: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()
    peak_host_bytes: int | None = None
    peak_gpu_bytes: int | None = None
    program: tuple[str, ...] = ()  # the command as the user gave it
    tool_failed: bool = False  # so it did not get to check the program
    options: tuple[str, ...] = ()  # of `run`, which bear on what it finds


@dataclass(frozen=True)
class Diagnosis:
    """The answer. `incidents[0]` matters most."""

    verdict: Verdict
    summary: str
    incidents: tuple[Incident, ...]
    environment: Mapping[str, str | None]  # always has tensorrt, cuda, gpu and driver
    missing: tuple[str, ...]
    collect: tuple[Step, ...] = ()  # how to get what is missing
    notes: tuple[Note, ...] = ()
    tables: tuple[Table, ...] = ()
    series: tuple[Series, ...] = ()
    logs: tuple[LogInfo, ...] = ()
    run: RunInfo | None = None
