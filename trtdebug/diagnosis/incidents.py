"""One chain of events to the incident that a report shows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from textwrap import shorten

from trtdebug import cause_ids
from trtdebug.catalog import codes
from trtdebug.catalog.causes import Catalog
from trtdebug.catalog.findings import say
from trtdebug.diagnosis import advice, blame, gist, numbering, own_advice, rerun
from trtdebug.diagnosis.circumstances import Circumstances
from trtdebug.diagnosis.fingerprint import fingerprint
from trtdebug.diagnosis.rules import stacks
from trtdebug.diagnosis.runs.chains import Chain, Run, is_sticky
from trtdebug.model import Event, Incident, Note, RankedCause, Shown, Step
from trtdebug.observations import Sources
from trtdebug.parsers.dialects.invocation import program_of
from trtdebug.parsers.text.messages import Unfilled

_MOST_FOLLOWERS = 50
_HEADLINE_WIDTH = 120
_A_CHECKERS_TOTAL = "SUMMARY: 0 "  # it follows a failed program too
_UNDER_GDB = "trtdebug run --tool gdb -- {command=YOUR_COMMAND}"
WillBeShown = Callable[[Incident], bool]  # asked before the incident has its words and its advice


def build(
    chain: Chain,
    runs: Sequence[Run],
    facts: Mapping[str, str],
    amounts: Sequence[Shown],
    sources: Sequence[Sources],
    catalog: Catalog,
    will_be_shown: WillBeShown | None = None,
) -> Incident:
    """Rank the chain's causes, and word what happened."""
    circumstances = Circumstances(chain, facts, amounts)
    candidates = blame.candidates(chain, circumstances, catalog)
    followers = [*chain.events[1:], *chain.linked]
    if len(followers) > _MOST_FOLLOWERS:
        cut = followers[_MOST_FOLLOWERS - 2 : -1]
        rest = cut[0]._replace(repeats=sum(event.repeats for event in cut), last_line=cut[-1].line)
        followers[_MOST_FOLLOWERS - 2 : -1] = [rest]
    incident = Incident(
        "degraded" if chain.root.role == "warning" else "fault",
        "",
        chain.root,
        tuple(followers),
        tuple(
            RankedCause(each.cause.id, each.cause.title, each.confidence, each.evidence, (), Step(""))
            for each in candidates
        ),
        "",
        fingerprint(chain.root),
        _with_sources(circumstances.details, sources),
        (),
        chain.command or facts.get("command"),
    )
    # What a run of ours tried can change the causes too.
    if will_be_shown and not chain.run.started and not will_be_shown(incident):
        return incident
    causes = tuple(advice.advise(each, circumstances) for each in candidates)
    is_settled = bool(candidates) and advice.is_settled(candidates[0], circumstances)
    is_ours = not causes or causes[0].id != cause_ids.NOT_GPU
    root = _worded(chain.root, circumstances)
    summary = _summary(root, circumstances) if is_ours else _not_ours(root, causes[0])
    incident = replace(
        incident,
        summary=_with_a_later_pass(summary, chain, runs),
        root=root,
        followers=tuple(_worded(event, circumstances) for event in followers),
        causes=causes,
        next_step=_next_step(root, causes, circumstances) if is_ours and not is_settled else "",
        notes=tuple(_notes(chain, runs, circumstances)),
    )
    return rerun.fitted_to_the_run(incident, chain) if is_ours else incident


def _next_step(root: Event, causes: Sequence[RankedCause], circumstances: Circumstances) -> str:
    """With no sign of where the host crashed, a backtrace comes before any guess."""
    is_blind = not root.stack and not circumstances.has("gpu-library") and not circumstances.has("windows")
    is_open = all(cause.confidence == "possible" for cause in causes)
    if is_blind and is_open and blame.is_a_host_crash(root, circumstances):
        return circumstances.fill(_UNDER_GDB, shell=True) or ""
    return advice.next_step(causes, circumstances, already_checked=root.speaker in ("sanitizer", "guard"))


def _not_ours(root: Event, cause: RankedCause) -> str:
    key = "incident.no-sign-of-a-gpu" if cause.confidence == "possible" else "incident.not-the-gpu"
    return say(key, text=shorten(gist.complaint(root.text), _HEADLINE_WIDTH, placeholder=" ..."))


def _with_a_later_pass(summary: str, chain: Chain, runs: Sequence[Run]) -> str:
    same = [run for run in runs if run.file == chain.run.file and _is_the_same_work(run, chain.run)]
    is_mended = chain.root.role != "warning" and same and same[-1] is not chain.run and _passed(same[-1])
    if is_mended:
        return say("incident.same-command-passed", summary=summary)
    return say("incident.work-follows", summary=summary) if chain.is_over else summary


def _is_the_same_work(one: Run, other: Run) -> bool:
    """A user changes options between attempts, and keeps the program, its script and its model."""
    first, second = (
        (
            program_of(run.command or ""),
            re.findall(r"\S+\.(?:py|sh)\b", run.command or ""),
            run.names.get("onnx") or run.names.get("engine"),
        )
        for run in (one, other)
    )
    return bool(one.command) and first == second


def _passed(run: Run) -> bool:
    return bool(run.with_role("success")) and not run.with_role("error", "consequence", "doubt")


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


def _ending(chain: Chain) -> Event | None:
    """Return the error that ended the run, unless the root says the same. An exception beats a summary."""
    fatal = [event for event in chain.events if event.fatal and event.text and event.speaker != "runner"]
    ending = max(fatal, key=lambda event: (event.role != "consequence", event.line or 0), default=chain.root)
    return None if gist.complaint(ending.text)[-_HEADLINE_WIDTH:] in chain.root.text else ending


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
    yield from own_advice.quoted(chain)
    if ending := _ending(chain):
        yield Note(say("incident.ended-with", text=ending.text[:200]), ending.file, ending.line)
    later = [run for run in runs if run.file == chain.run.file and run.order > chain.run.order]
    if passed := next(filter(_passed, later), None):
        success = passed.with_role("success")[0]
        yield Note(say("incident.later-run-passed"), success.file, success.line)
    elif success_after := [
        event
        for event in chain.run.with_role("success")
        if (event.last_line or event.line or 0) > root.line and _A_CHECKERS_TOTAL not in event.text
    ]:
        yield Note(say("incident.success-after"), root.file, success_after[0].line)
