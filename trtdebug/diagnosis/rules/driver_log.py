"""The driver logs every call that it refuses, and healthy libraries make many such calls."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from trtdebug.catalog.findings import say
from trtdebug.diagnosis.numbering import current_symbol
from trtdebug.diagnosis.rules.kernels import is_library_kernel
from trtdebug.diagnosis.runs.chains import is_sticky, suspected
from trtdebug.model import FAILURES, Event, Finding, Note, Suspect
from trtdebug.observations import KernelFault

# When one of these is refused for a reason that we know, work that the program asked for was not done.
_DOES_WORK = r" from cu(?:Memcpy|Memset|MemFree|Launch|GraphLaunch|GraphAddMem)"
_NO_CODE_TO_LAUNCH = r"Kernel \((\S+)\) cannot be found in library due to compilation error"
_NO_CONTEXT_YET = 201  # which the runtime mends by itself, at a thread's first call
_REASON_LINES = 6  # the driver gives its reasons, and then the call and its error


def weigh(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Keep as a failure only a refusal that is known to be a fault, or that the program reports too."""
    events = [each for each in findings if isinstance(each, Event)]
    own = [event for event in events if event.speaker == "driver"]
    if not own:
        yield from findings
        return
    failures = [event for event in events if event.role in FAILURES]
    others = [event for event in failures if event.speaker not in ("driver", "runner")]
    reported = {current_symbol(code) for event in others for code in event.codes}
    failed_silently = not others and any(event.speaker == "runner" for event in failures)
    is_witnessed = any(isinstance(event.seen, KernelFault) for event in others)
    kept: set[int] = set()
    unexplained = []
    for refusal in _refusals(own):
        if refusal[-1].role == "harmless" or (is_witnessed and any(map(is_sticky, refusal))):
            continue
        if _is_a_fault(refusal) or reported & set(map(current_symbol, refusal[-1].codes)):
            kept.update(map(id, refusal))
        elif refusal[-1].codes and refusal[-1].codes[0].number != _NO_CONTEXT_YET:
            unexplained.append(refusal[-1])
    yield from (each for each in findings if id(each) in kept or not _is_the_drivers(each))
    if unexplained and not kept:
        last = max(unexplained, key=lambda event: event.last_line or event.line or 0)
        if failed_silently:
            yield last._replace(
                role="hint", suspects=tuple(Suspect(each, "possible") for each in suspected(last))
            )
        else:
            yield Note(say("run.refused-call-note", text=last.text.rpartition("] ")[2]), last.file, last.line)


def _is_the_drivers(finding: Finding) -> bool:
    return isinstance(finding, Event) and finding.speaker == "driver"


def _refusals(events: Sequence[Event]) -> Iterator[list[Event]]:
    """Group each error with the reasons that the driver gave just before it."""
    group: list[Event] = []
    for event in events:
        is_near = (
            group
            and event.file == group[0].file
            and (event.line or 0) - (group[-1].line or 0) <= _REASON_LINES
        )
        if group and not is_near:
            yield group
            group = []
        group.append(event)
        if _names_the_call(event):
            yield group
            group = []
    if group:
        yield group


def _is_a_fault(refusal: Sequence[Event]) -> bool:
    if any(is_sticky(event) or _lacks_code_to_launch(event) for event in refusal):
        return True
    reasons = [event for event in refusal if not _names_the_call(event)]
    is_explained = any(suspect.confidence != "possible" for event in reasons for suspect in event.suspects)
    # An excerpt may lack the line with the call.
    return is_explained and (len(reasons) == len(refusal) or bool(re.search(_DOES_WORK, refusal[-1].text)))


def _names_the_call(event: Event) -> bool:
    return "] Returning " in event.text


def _lacks_code_to_launch(event: Event) -> bool:
    """A library looks up all its kernels to learn which this GPU has, and reports any that it needs."""
    missing = re.search(_NO_CODE_TO_LAUNCH, event.text)
    return missing is not None and not is_library_kernel(missing[1])
