"""From a log's events to the chains that matter, in the order in which they matter."""

from __future__ import annotations

from collections.abc import Sequence

from trtdebug.catalog.findings import say
from trtdebug.diagnosis.runs import correlation, links, machine_report, survival
from trtdebug.diagnosis.runs.chains import (
    Chain,
    Run,
    concerns_us,
    ended_a_cell,
    is_only_stray,
    is_sticky,
    names_its_cause,
    split_runs,
    suspected,
)
from trtdebug.diagnosis.runs.course import Course, lines_of
from trtdebug.diagnosis.runs.origin import origin
from trtdebug.model import SUREST_FIRST, Event, Fact, Finding, Glimpses, LogInfo, Note
from trtdebug.parsers.text.unrecognised import is_from_a_compiler

_MOST_NOTES = 3  # on errors that are no incident
_END_OF_A_JOURNAL = 100  # lines


def trace(findings: Sequence[Finding], logs: Sequence[LogInfo]) -> tuple[list[Run], list[Chain], list[Note]]:
    """Return the runs, the chains that deserve an incident, and notes on the rest."""
    foreign = {id(event): event for event in _of_other_programs(findings, logs)}
    left_out = {*foreign, *map(id, machine_report.put_right(findings))}
    runs = split_runs(each for each in findings if isinstance(each, Event) and id(each) not in left_out)
    asides = [Note(say("incident.set-aside", text=e.text[:160]), e.file, e.line) for e in foreign.values()]
    glimpses: dict[str | None, Glimpses] = {
        each.file: each for each in findings if isinstance(each, Glimpses)
    }
    lengths: dict[str | None, int] = {log.name: log.lines for log in logs}
    reports = {each.file for each in findings if isinstance(each, Fact) and each.name == "bug_report"}
    chains: list[Chain] = []
    of_machines: dict[str | None, list[Chain]] = {}
    for run in runs:
        course = Course(run, glimpses.get(run.file, Glimpses()), lengths.get(run.file, 0))
        if run.file in reports:
            of_machines.setdefault(run.file, []).extend(links.chains(run, course))
        else:
            chains += _that_stand(run, course, asides)
    notes = asides[-_MOST_NOTES:]
    for of_one in of_machines.values():
        main, others = machine_report.summarise(of_one)
        chains += main
        notes += others
    chains, ties = correlation.link(chains)
    return runs, _in_order_of_importance(chains), ties + notes


def _of_other_programs(findings: Sequence[Finding], logs: Sequence[LogInfo]) -> list[Event]:
    """In a whole system's journal, even a crash is usually some other program's."""
    lines: dict[str | None, int] = {log.name: log.lines for log in logs}
    journals = {fact.file for fact in findings if isinstance(fact, Fact) and fact.name == "journal"}
    return [
        event
        for event in findings
        if isinstance(event, Event) and event.file in journals and event.role in ("stray", "error")
        if "]:" in event.stamp and event.speaker != "kernel" and not concerns_us(event)
        if lines[event.file] - (event.line or 0) > _END_OF_A_JOURNAL
    ]


def _that_stand(run: Run, course: Course, asides: list[Note]) -> list[Chain]:
    """Return the chains that deserve an incident. The others leave a note, and perhaps a doubt in the run."""
    results = [each for chain in links.chains(run, course) for each in survival.weigh(chain, course)]
    notes = [each for each in results if isinstance(each, Note)]
    asides += notes
    run.events += (each for each in results if isinstance(each, Event))
    run.outlived_errors = bool(notes)
    standing = [each for each in results if isinstance(each, Chain)]
    has_failed = any(each.root.role != "warning" for each in standing)
    return standing if has_failed else [*survival.cut_short(run, course), *standing]


def _in_order_of_importance(found: Sequence[Chain]) -> list[Chain]:
    """First the failure that ended the latest run; in a job of many logs, the one that came first."""
    files = list(dict.fromkeys(chain.run.file for chain in found))

    def importance(chain: Chain) -> tuple[object, ...]:
        root = chain.root
        if root.role == "warning":
            sureness = SUREST_FIRST.index(root.suspects[0].confidence) if root.suspects else 3
            return (3, not root.leads, -chain.run.order, sureness, root.line or 0)
        is_ours = any(map(concerns_us, chain.events))
        if is_only_stray(chain) and not is_ours and not root.suspects:
            return (4, -chain.run.order, root.line or 0)
        endings = [line for each in chain.events if each.fatal or is_sticky(each) for line in lines_of(each)]
        if not endings and is_from_a_compiler(root.text):  # each such chain is a build of its own
            endings = lines_of(root)[:1]
        is_explained = any(map(suspected, chain.events)) and not is_only_stray(chain)
        is_the_ending = len(files) == 1 and endings  # among a job's logs, it may only echo another's
        tier = 2 if not (is_explained or is_the_ending) else 1 if root.speaker == "kernel" else 0
        when = float(origin(root).get("seconds", "inf")) if len(files) > 1 else 0
        is_echo = len(files) > 1 and root.role != "error" and not names_its_cause(root)
        return (
            tier,
            root.quoted,
            _is_a_lesser_cell(chain, found),
            is_echo,
            when,
            files.index(chain.run.file),
            -chain.run.order,
            not endings,
            not endings and not is_ours,
            not endings and not any(event.codes or names_its_cause(event) for event in chain.events),
            -max(endings) if endings else root.line or 0,
        )

    return sorted(found, key=importance) if len(found) > 1 else list(found)


def _is_a_lesser_cell(chain: Chain, found: Sequence[Chain]) -> bool:
    """A cell that was mended shows no error any more. So another cell's GPU failure stands, and leads."""
    if chain.root.role != "stray" or not ended_a_cell(chain.root):
        return False
    return any(other.run is chain.run and other.root.role == "error" for other in found)
