"""Ties a program's failure to the kernel's report of it, by process and time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from trtdebug import cause_ids
from trtdebug.catalog.findings import say
from trtdebug.diagnosis.runs.chains import MACHINE_WIDE, Chain, less_sure, suspected
from trtdebug.diagnosis.runs.origin import origin, seconds_between
from trtdebug.model import Note
from trtdebug.parsers.dialects.invocation import process_of

_SAME_MOMENT_SECONDS = 120
_PROCESS_NAME_LENGTH = 15  # the kernel keeps no more


class _Tie(NamedTuple):
    why: str
    is_a_guess: bool = False


def link(chains: Sequence[Chain]) -> tuple[list[Chain], list[Note]]:
    """Fold each kernel report that belongs to a program's failure into it, and say which do not."""
    failures = [chain for chain in chains if chain.root.role != "warning"]
    reports = [chain for chain in failures if chain.root.speaker == "kernel"]
    programs = [chain for chain in failures if chain.root.speaker != "kernel"]
    if not reports or not programs:
        return list(chains), []
    notes, absorbed = [], set()
    for report in reports:
        is_latest = report is reports[-1]
        tied = ((chain, tie) for chain in reversed(programs) if (tie := _tie(chain, report, is_latest)))
        chain, tie = next(tied, (None, _Tie(say("incident.unrelated-report"))))
        notes.append(Note(tie.why, report.root.file, report.root.line))
        if chain:
            events = [less_sure(event) if tie.is_a_guess else event for event in report.events]
            if report.run is chain.run and (report.root.line or 0) < (chain.root.line or 0):
                chain.events[:0] = events  # a console shows both, in the order that they happened
            else:
                chain.linked += events
            absorbed.add(id(report))
    return [chain for chain in chains if id(chain) not in absorbed], notes


def _tie(program: Chain, report: Chain, is_latest: bool) -> _Tie | None:
    """Return why the report belongs to the program's failure, if it does."""
    causes = suspected(report.root)
    was_killed = any(cause_ids.HOST_OUT_OF_MEMORY in suspected(event) for event in program.events)
    used_gpu = any(event.role == "error" and (event.codes or not was_killed) for event in program.events)
    if not (was_killed if cause_ids.HOST_OUT_OF_MEMORY in causes and not report.root.codes else used_gpu):
        return None
    hits_everyone = bool(causes) and causes[0] in MACHINE_WIDE
    ours, theirs = _who(program), _who(report)
    same_pid = "pid" in ours and ours["pid"] == theirs.get("pid")
    apart = seconds_between(program.root, report.root)
    if same_pid:
        return _Tie(say("incident.same-process", pid=ours["pid"]))
    names = [
        who["process"][:_PROCESS_NAME_LENGTH].rstrip("0123456789.")
        for who in (ours, theirs)
        if "process" in who
    ]
    is_another = len(set(names)) > 1 and not theirs["process"].startswith(("pt_", "<unknown>"))
    if is_another and not hits_everyone:
        return None
    if apart is not None:
        return _Tie(say("incident.same-moment", seconds=apart)) if apart <= _SAME_MOMENT_SECONDS else None
    if "pid" in ours and "pid" in theirs and not hits_everyone:
        return None
    return _Tie(say("incident.latest-report"), is_a_guess=True) if is_latest else None


def _who(chain: Chain) -> dict[str, str]:
    found: dict[str, str] = {}
    for event in reversed(chain.events[:10]):
        found |= origin(event)
    if chain.root.speaker != "kernel":
        found.pop("process", None)  # a journal names the service, not its program
        if process := process_of(chain.run.command or ""):
            found["process"] = process
    return found
