"""One chain of events to the incident that a report shows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from trtdebug.catalog import codes
from trtdebug.catalog.causes import Catalog
from trtdebug.catalog.findings import say
from trtdebug.diagnosis import advice, numbering, ranking, rerun
from trtdebug.diagnosis.circumstances import Circumstances
from trtdebug.diagnosis.fingerprint import fingerprint
from trtdebug.diagnosis.rules import stacks
from trtdebug.diagnosis.runs.chains import Chain, Run, is_sticky
from trtdebug.model import Event, Incident, Note
from trtdebug.observations import Sources
from trtdebug.parsers.text.messages import Unfilled

_MOST_FOLLOWERS = 50


def build(
    chain: Chain, runs: Sequence[Run], facts: Mapping[str, str], sources: Sequence[Sources], catalog: Catalog
) -> Incident:
    """Rank the chain's causes, and word what happened."""
    circumstances = Circumstances(chain, facts)
    causes = tuple(advice.advise(each, circumstances) for each in ranking.rank(chain, circumstances, catalog))
    already_checked = chain.root.speaker in ("sanitizer", "guard")
    followers = [*chain.events[1:], *chain.linked]
    if len(followers) > _MOST_FOLLOWERS:
        cut = followers[_MOST_FOLLOWERS - 2 : -1]
        rest = cut[0]._replace(repeats=sum(event.repeats for event in cut), last_line=cut[-1].line)
        followers[_MOST_FOLLOWERS - 2 : -1] = [rest]
    root = _worded(chain.root, circumstances)
    incident = Incident(
        "degraded" if root.role == "warning" else "fault",
        _summary(root, circumstances),
        root,
        tuple(_worded(event, circumstances) for event in followers),
        causes,
        advice.next_step(causes, circumstances, already_checked=already_checked),
        fingerprint(chain.root),
        _with_sources(circumstances.details, sources),
        tuple(_notes(chain, runs, circumstances)),
        chain.run.command or facts.get("command"),
    )
    return rerun.fitted_to_the_run(incident, chain)


def _with_sources(details: Mapping[str, str], sources: Sequence[Sources]) -> dict[str, str]:
    details = dict(details)
    for known in sources:
        if details.get("kernel") in known.names:
            details["kernel"] = known.names[details["kernel"]]
        for place, code in (("source", "source_line"), ("called_at", "call_line")):
            if details.get(place) in known.lines:
                details[code] = known.lines[details[place]]
        for name in details.keys() & stacks.PLACES:
            place = details[name]
            details[name] = f"{known.names.get(place, place)}   {known.lines.get(place, '')}".rstrip()
    return details


def _worded(event: Event, circumstances: Circumstances) -> Event:
    summary = circumstances.fill(event.summary) if isinstance(event.summary, Unfilled) else event.summary
    meanings = ", or ".join(code.meaning for code in event.codes)
    return event._replace(summary=summary or meanings or say("incident.an-error"))


def _summary(root: Event, circumstances: Circumstances) -> str:
    summary = root.summary
    numbered = [code for code in root.codes if code.family != "tensorrt"]
    if numbered and summary == numbered[0].meaning and numbered[0].family in ("runtime", "driver"):
        if numbering.current_symbol(numbered[0]) == "cudaErrorInvalidValue" and circumstances.has("copy"):
            summary = say("incident.copy-refused")
        if circumstances.has("calibration"):
            summary = say("incident.during-calibration", summary=summary)
    return f"{summary} ({'; or '.join(map(numbering.label, numbered))})" if numbered else summary


def _notes(chain: Chain, runs: Sequence[Run], circumstances: Circumstances) -> Iterator[Note]:
    root = chain.root
    if len(root.codes) > 1:
        change = codes.RENUMBERED_IN[root.codes[0].family]
        new, old = root.codes[:2]
        yield Note(
            say("incident.two-numberings", number=new.number, old=old.symbol, new=new.symbol, change=change)
        )
    elif (
        root.codes
        and numbering.is_old(root.codes[0])
        and (entry := codes.by_symbol(root.codes[0].symbol))
        and entry.number
    ):
        yield Note(say("incident.old-numbering", old=root.codes[0].number, new=entry.number))
    is_certain = len(root.codes) == 1 and root.codes[0].number is not None
    if is_sticky(root) and is_certain and "kernel" not in circumstances.details:
        yield Note(say("incident.noticed-late"))
    if root.role == "warning" or root.line is None:
        return
    later = [run for run in runs if run.file == chain.run.file and run.order > chain.run.order]
    passed = next(
        (run for run in later if run.with_role("success") and not run.with_role("error", "consequence")), None
    )
    if passed:
        success = passed.with_role("success")[0]
        yield Note(say("incident.later-run-passed"), success.file, success.line)
    elif success_after := [
        event for event in chain.run.with_role("success") if (event.last_line or event.line or 0) > root.line
    ]:
        yield Note(say("incident.success-after"), root.file, success_after[0].line)
