"""Findings from any source to one diagnosis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from trtdebug.catalog import patterns
from trtdebug.catalog.causes import Catalog
from trtdebug.catalog.findings import say
from trtdebug.diagnosis import environment, incidents, numbering, rerun, rules, speed
from trtdebug.diagnosis.rules import compatibility
from trtdebug.diagnosis.runs import correlation
from trtdebug.diagnosis.runs.chains import Chain, chains, is_sticky, names_its_cause, split_runs, suspected
from trtdebug.diagnosis.runs.origin import origin
from trtdebug.diagnosis.runs.success import without_incidents
from trtdebug.diagnosis.runs.survival import concerns_us, is_a_problem, is_only_stray, outlived
from trtdebug.model import (
    SUREST_FIRST,
    Diagnosis,
    Event,
    Fact,
    Finding,
    Incident,
    LogInfo,
    Note,
    RunInfo,
    Series,
    Table,
)
from trtdebug.observations import Sources

_EXAMINERS = (compatibility.examine, speed.examine)
_MOST_INCIDENTS = 20
_MOST_HARMLESS_NOTES = 5
_MOST_ASIDE_NOTES = 3


def diagnose(
    findings: Sequence[Finding], logs: Sequence[LogInfo], catalog: Catalog, run: RunInfo | None = None
) -> Diagnosis:
    """Return what the findings add up to."""
    findings = list(environment.questioned(rules.judge(findings)))
    facts = environment.resolve(finding for finding in findings if isinstance(finding, Fact))
    examined = [finding for examine in _EXAMINERS for finding in examine(findings, facts)]
    facts = environment.resolve(finding for finding in examined if isinstance(finding, Fact)) | facts
    findings = [*findings, *examined]
    events = numbering.settle([finding for finding in findings if isinstance(finding, Event)], facts)
    aside = {id(event): event for event in outlived(findings, logs)}
    runs = split_runs(event for event in events if id(event) not in aside)
    linked, notes = correlation.link([chain for run in runs for chain in chains(run) if is_a_problem(chain)])
    ordered = _in_order_of_importance(linked)
    sources = [event.seen for event in events if isinstance(event.seen, Sources)]
    found = _without_echoes(
        [incidents.build(chain, runs, facts, sources, catalog) for chain in ordered[:_MOST_INCIDENTS]]
    )
    if len(ordered) > _MOST_INCIDENTS:
        notes.append(Note(say("incident.not-shown", count=len(ordered) - _MOST_INCIDENTS)))
    for event in list(aside.values())[-_MOST_ASIDE_NOTES:]:
        notes.append(Note(say("incident.set-aside", text=event.text[:160]), event.file, event.line))
    notes += [finding for finding in findings if isinstance(finding, Note)]
    notes += islice(_harmless_notes(events), _MOST_HARMLESS_NOTES)
    verdict, summary = (found[0].verdict, found[0].summary) if found else without_incidents(runs, logs)
    missing = environment.missing(facts, found, events)
    collect = environment.how_to_collect(missing, environment.gpu_of(facts))
    if verdict == "unknown":
        watched = [each for each in runs if each.started][-1:]
        collect = (
            rerun.what_would_tell(watched[0])
            if watched
            else collect + environment.more_evidence(facts, events)
        )
    shown = {name: value for name, value in facts.items() if name not in environment.INCIDENTAL}
    return Diagnosis(
        verdict,
        summary,
        tuple(found),
        {**dict.fromkeys(environment.ESSENTIAL), **shown},
        missing,
        collect,
        tuple(dict.fromkeys(notes)),
        tuple(finding for finding in findings if isinstance(finding, Table)),
        tuple(finding for finding in findings if isinstance(finding, Series)),
        tuple(logs),
        run,
    )


def _in_order_of_importance(found: Sequence[Chain]) -> list[Chain]:
    """First the failure that ended the latest run; in a job of many logs, the one that came first."""
    files = list(dict.fromkeys(chain.run.file for chain in found))

    def importance(chain: Chain) -> tuple[object, ...]:
        root = chain.root
        if root.role == "warning":
            sureness = SUREST_FIRST.index(root.suspects[0].confidence) if root.suspects else 3
            return (3, not root.leads, -chain.run.order, sureness, root.line or 0)
        is_ours = any(map(concerns_us, chain.events))
        if is_only_stray(chain) and not is_ours:
            return (4, -chain.run.order, root.line or 0)
        explained = any(map(suspected, chain.events))
        tier = 2 if not explained else 1 if root.speaker == "kernel" else 0
        ended_the_run = any(event.fatal or is_sticky(event) for event in chain.events)
        when = float(origin(root).get("seconds", "inf")) if len(files) > 1 else 0
        place = -(root.line or 0) if ended_the_run else root.line or 0
        is_echo = len(files) > 1 and root.role != "error"
        return (
            tier,
            root.quoted,
            is_echo,
            when,
            files.index(chain.run.file),
            -chain.run.order,
            not ended_the_run,
            not ended_the_run and not is_ours,
            not ended_the_run and not any(event.codes or names_its_cause(event) for event in chain.events),
            place,
        )

    return sorted(found, key=importance)


def _without_echoes(found: list[Incident]) -> list[Incident]:
    """Drop a warning that a fault already cites as the evidence for its first cause."""
    cited = {
        (note.file, note.line)
        for incident in found
        if incident.verdict == "fault" and incident.causes and incident.causes[0].confidence != "possible"
        for note in incident.causes[0].evidence
    }
    return [
        each
        for each in found
        if each.verdict == "fault" or not each.root.line or (each.root.file, each.root.line) not in cited
    ]


def _harmless_notes(events: Sequence[Event]) -> Iterator[Note]:
    seen = set()
    for event in events:
        if event.role == "harmless" and event.summary and event.summary not in seen:
            seen.add(event.summary)
            if summary := patterns.fill(event.summary, event.details):
                yield Note(say("incident.harmless", summary=summary), event.file, event.line)
