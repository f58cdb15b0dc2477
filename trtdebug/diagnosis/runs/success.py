"""With no incident, a log is clean only if it shows that its last run ended well."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from trtdebug.catalog import patterns
from trtdebug.catalog.findings import say
from trtdebug.diagnosis.runs.chains import Run
from trtdebug.model import Event, LogInfo, Verdict
from trtdebug.observations import Ended
from trtdebug.parsers.dialects.invocation import is_a_chore
from trtdebug.parsers.records import is_a_record

_LINES_OF_AN_EXIT = 60
_LINES_AROUND_A_SURVEY = 10  # a prompt, a login banner
# Failures have too many wordings to know them all. After a success, a word of trouble is enough for doubt.
_TROUBLE = (
    r"(?i)(?<!\b0 )(?<!no )(?<!without )(?:\berr\b|errors?\b|exception|\bfail|fatal|abort|killed|terminated"
    r"|crash|panic|denied|refused|no such|no space|not found|cannot|can't|could not|couldn't|unable|invalid"
    r"|mismatch|incorrect|wrong|timed out|cancel|traceback|dumped|exceed|unbound"
    r"|no module|interrupt|undefined|missing|\bnot ok\b|timeout after|did not|\btrap\b)"
    r"(?!\w*[\s:=]+0(?:\.0+)?(?![\d.x]))"
    r"|(?:exit|return)\D{0,20}[1-9]|\b(?:rc|ret|status)[=: ]+-?[1-9]\d?\b|^(?-i:[EF])\d{4} "
)
_ANOTHER_PROGRAM = r"\++ (?!echo|exit 0|set |ls\b|cd |date|true)\S"  # as `set -x` shows it


def without_incidents(
    runs: Sequence[Run], logs: Sequence[LogInfo], facts: Mapping[str, str]
) -> tuple[Verdict, str]:
    """Return the verdict and its summary."""
    if "bug_report" in facts and len(logs) == 1:
        return "unknown", say("run.quiet-machine")
    last_runs = {run.file: run for run in runs if not _only_looks(run)}
    lengths: dict[str | None, int] = {log.name: log.lines for log in logs}
    summary = ""
    for run in last_runs.values():
        if doubts := run.with_role("doubt"):
            return "unknown", doubts[0].summary
        end_of_run = (run.next_begins or lengths.get(run.file, 0) + 1) - 1
        for stop in run.with_role("stop"):
            if not run.started and end_of_run - (stop.last_line or stop.line or 0) <= _LINES_OF_AN_EXIT:
                return "unknown", say(
                    "run.told-to-stop", how=stop.summary, line=stop.line, text=stop.text[-120:]
                )
        if successes := [event for event in run.with_role("success") if _covers(event, logs)]:
            last = max(reversed(successes), key=lambda event: event.last_line or event.line or 0)
            if doubt := _doubt_after(last, end_of_run):
                return "unknown", doubt
            summary = patterns.fill(last.summary, last.details) or say("run.ended-well")
            if run.outlived_errors and isinstance(last.seen, Ended):
                summary = say("run.passed-after-errors")
    if summary:
        return "clean", summary
    return "unknown", say("run.no-ending" if any(run.outlived_errors for run in runs) else "run.no-sign")


def _doubt_after(success: Event, end_of_run: int) -> str | None:
    """A success speaks for the run only if it is the run's last word."""
    passed_on = success.last_line or success.line
    if passed_on is None or success.covers_lines:
        return None
    later = [line for line in success.excerpt if passed_on < line.number <= end_of_run]
    for line in later:
        if re.search(_TROUBLE, line.text) and not is_a_record(line.text):
            return say("run.trouble-after", passed=passed_on, line=line.number, text=line.text.strip()[:120])
    starts_another = any(re.match(_ANOTHER_PROGRAM, line.text) for line in later)
    goes_on = end_of_run > (later[-1].number if later else passed_on)
    return say("run.goes-on", passed=passed_on) if starts_another or goes_on else None


def _only_looks(run: Run) -> bool:
    return not run.started and "typed" in run.names and is_a_chore(run.names["typed"])


def _covers(success: Event, logs: Sequence[LogInfo]) -> bool:
    """A healthy machine says nothing about a program whose log stands beside the survey."""
    covered = success.covers_lines
    return not covered or sum(log.lines for log in logs) <= covered + _LINES_AROUND_A_SURVEY
