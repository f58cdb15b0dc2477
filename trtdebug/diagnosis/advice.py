"""What to change and what to type, for this user's stack and versions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from trtdebug.catalog import open_errors
from trtdebug.catalog.causes import Cause
from trtdebug.catalog.entries import Fix
from trtdebug.catalog.findings import say
from trtdebug.diagnosis import amounts
from trtdebug.diagnosis.circumstances import Circumstances
from trtdebug.diagnosis.ranking import Candidate, Tier
from trtdebug.model import RankedCause, Step

_MOST_FIXES = 3


def advise(candidate: Candidate, circumstances: Circumstances) -> RankedCause:
    """Return the cause with the check and the fixes that apply."""
    cause = candidate.cause
    confirm = _typeable(next(_suited(cause.confirm, circumstances), Step("")), circumstances)
    usual = chain(
        _deciding(candidate, circumstances), _suited(_fixes_for(cause, circumstances), circumstances)
    )
    steps = candidate.fixes or islice(usual, _MOST_FIXES)
    fixes = tuple(_typeable(step, circumstances) for step in steps)
    return RankedCause(
        cause.id, cause.title, candidate.confidence, candidate.evidence, fixes, confirm, cause.scenario
    )


def is_settled(candidate: Candidate, circumstances: Circumstances) -> bool:
    """Tell whether the fault is named and its fix given, so that no command's output would change the fix."""
    if candidate.confidence != "likely":
        return candidate.confidence == "confirmed"
    check = _first(candidate.cause.confirm, circumstances)
    if not (check and check.decides):
        return True
    fix = None if candidate.fixes else _first(_fixes_for(candidate.cause, circumstances), circumstances)
    # The application's own setting, or a fix for this very message, needs no place in the code.
    return bool(fix and (fix.setting or fix.causes or (fix.line and candidate.tier is Tier.MESSAGE)))


def next_step(causes: Sequence[RankedCause], circumstances: Circumstances, *, already_checked: bool) -> str:
    """Return the one command that would decide."""
    is_open = not causes or causes[0].confidence == "possible"
    steps = [cause.confirm.code for cause in (causes if is_open else causes[:1])]
    if is_open:
        verbose = (each.settings["verbose"] for each in circumstances.applications)
        louder = [step.code for step in _suited((fix for fix in verbose if fix.shell), circumstances)]
        # A checker names a line of code, which the user of a ready-made program cannot change.
        is_a_checker = next(filter(None, steps), "").startswith("trtdebug run")
        is_for_authors = is_a_checker and circumstances.has("ready-made")
        steps = louder + steps if circumstances.has("closing-words") or is_for_authors else steps + louder
    if not causes:
        steps += (step.code for step in _suited(open_errors.steps_without_a_cause(), circumstances))
    news = (step for step in steps if step and not _was_tried(step, circumstances, already_checked))
    return next(news, "")


def _was_tried(step: str, circumstances: Circumstances, already_checked: bool) -> bool:
    if step.startswith("trtdebug run"):
        return already_checked
    command = circumstances.values.get("command", "")
    adds_a_setting = re.match(r"[A-Z_]+=", step)
    added = adds_a_setting[0] if adds_a_setting else step.removeprefix(command).strip()
    return bool(command) and f" {added}" in f" {command}"


def _deciding(candidate: Candidate, circumstances: Circumstances) -> Iterator[Step]:
    """The fix for a guess is often wrong, so the step that decides comes before it."""
    if not candidate.is_a_guess or not circumstances.is_only_a_log:
        return
    cause = candidate.cause
    first = _first(_fixes_for(cause, circumstances), circumstances) or Fix()
    is_for_this_error = bool(first.line or first.near)
    if is_for_this_error and first.causes:  # an application knows its own errors
        return
    steps = _suited(open_errors.steps_for_an_error(cause.id, circumstances.errors), circumstances)
    if candidate.has_a_rival and not is_for_this_error:
        steps = chain(steps, _suited(open_errors.steps_for_a_cause(cause.id), circumstances))
        # An application's setting is as quick to try as any check.
        if not first.setting and (not candidate.from_the_log or circumstances.has("closing-words")):
            steps = chain(steps, map(_as_a_fix, _suited(cause.confirm, circumstances)))
    untried = (step for step in steps if not (step.code and _was_tried(step.code, circumstances, False)))
    yield from islice(untried, 1)


def _as_a_fix(check: Step) -> Step:
    return check._replace(text=say("incident.check-first", check=check.text))


def _fixes_for(cause: Cause, circumstances: Circumstances) -> tuple[Fix, ...]:
    own = [fix for each in circumstances.applications for fix in each.fixes if cause.id in fix.causes]
    # A fix for this very message knows what is short, and the general setting may pull the other way.
    is_known = any(fix.line and circumstances.meet(fix) for fix in own)
    return (*own, *(fix for fix in cause.fixes if not (is_known and fix.setting == "less-memory")))


def _first(fixes: Iterable[Fix], circumstances: Circumstances) -> Fix | None:
    return next((fix for fix in fixes if any(_suited((fix,), circumstances))), None)


def _suited(fixes: Iterable[Fix], circumstances: Circumstances) -> Iterator[Step]:
    for fix in fixes:
        ranges = (("tensorrt", fix.tensorrt), ("cuda", fix.cuda))
        is_in_range = all(circumstances.in_range(name, span) for name, span in ranges if span)
        if not (is_in_range and circumstances.meet(fix)):
            continue
        if fix.setting:
            settings = (each.settings.get(fix.setting) for each in circumstances.applications)
            yield from _suited(filter(None, settings), circumstances)
        else:
            text, code = circumstances.fill(fix.text), circumstances.fill(fix.code, shell=fix.shell)
            if text is not None and code is not None:
                code = "" if circumstances.is_foreign(fix.language) else code
                yield amounts.with_changes(Step(text, code), fix, circumstances.values)


def _typeable(step: Step, circumstances: Circumstances) -> Step:
    """Return the step as this machine's shell takes it."""
    if step.code.startswith("trtexec ") and circumstances.has("jetpack-board"):  # not on its PATH
        return step._replace(code=f"/usr/src/tensorrt/bin/{step.code}")
    if (settings := re.match(r"""(?:[A-Z_]+=[^\s'"]* )+""", step.code)) and circumstances.has("powershell"):
        for_powershell = re.sub(r"(\w+)=(\S*) ", r"$env:\1='\2'; ", settings[0])
        return step._replace(code=for_powershell + step.code[settings.end() :])
    return step
