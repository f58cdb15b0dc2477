"""Findings from any source to one diagnosis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from trtdebug.catalog import patterns
from trtdebug.catalog.causes import Catalog
from trtdebug.catalog.findings import say
from trtdebug.diagnosis import environment, incidents, numbering, rerun, rules, speed
from trtdebug.diagnosis.fingerprint import fingerprint
from trtdebug.diagnosis.rules import compatibility, coverage
from trtdebug.diagnosis.runs import outcome
from trtdebug.diagnosis.runs.chains import Chain
from trtdebug.diagnosis.runs.success import without_incidents
from trtdebug.model import (
    Diagnosis,
    Event,
    Fact,
    Finding,
    Incident,
    LogInfo,
    Note,
    RunInfo,
    Series,
    Shown,
    Table,
)
from trtdebug.observations import Sources

_EXAMINERS = (compatibility.examine, speed.examine)
_MOST_INCIDENTS = 20
_MOST_HARMLESS_NOTES = 5


def diagnose(
    findings: Sequence[Finding],
    logs: Sequence[LogInfo],
    catalog: Catalog,
    will_be_shown: incidents.WillBeShown | None = None,
) -> Diagnosis:
    """Return what the findings add up to."""
    return conclude(judge(findings), logs, catalog, will_be_shown=will_be_shown)


def judge(findings: Sequence[Finding]) -> list[Finding]:
    """Return the findings of whole logs, judged."""
    return rules.judge(coverage.weigh(findings))


def conclude(
    findings: Sequence[Finding],
    logs: Sequence[LogInfo],
    catalog: Catalog,
    run: RunInfo | None = None,
    will_be_shown: incidents.WillBeShown | None = None,
) -> Diagnosis:
    """Return what they add up to, once the rules have judged them."""
    findings = list(environment.questioned(findings))
    facts = environment.resolve(finding for finding in findings if isinstance(finding, Fact))
    examined = [finding for examine in _EXAMINERS for finding in examine(findings, facts)]
    facts = environment.resolve(finding for finding in examined if isinstance(finding, Fact)) | facts
    findings = [*findings, *examined]
    events = numbering.settle([finding for finding in findings if isinstance(finding, Event)], facts)
    runs, chains, notes = outcome.trace([*events, *(f for f in findings if not isinstance(f, Event))], logs)
    ordered = list(_each_fault_once(chains))
    sources = [event.seen for event in events if isinstance(event.seen, Sources)]
    amounts = [finding for finding in findings if isinstance(finding, Shown)]
    found = _without_echoes(
        [
            incidents.build(chain, runs, facts, amounts, sources, catalog, will_be_shown)
            for chain in ordered[:_MOST_INCIDENTS]
        ]
    )
    if len(ordered) > _MOST_INCIDENTS:
        notes.append(Note(say("incident.not-shown", count=len(ordered) - _MOST_INCIDENTS)))
    notes += [finding for finding in findings if isinstance(finding, Note)]
    notes += islice(_harmless_notes(events), _MOST_HARMLESS_NOTES)
    verdict, summary = (found[0].verdict, found[0].summary) if found else without_incidents(runs, logs, facts)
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


def _each_fault_once(chains: Sequence[Chain]) -> Iterator[Chain]:
    """A run may print one fault many times, in a worker, a launcher and a summary."""
    seen: set[object] = set()
    for chain in chains:
        is_compared = chain.root.text and len(seen) <= _MOST_INCIDENTS and len(chains) > 1
        name = (chain.run.order, fingerprint(chain.root)) if is_compared else id(chain)
        if name not in seen:
            seen.add(name)
            yield chain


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
