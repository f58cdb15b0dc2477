"""What a survey of a machine means, whether `doctor` or its script made it."""

from __future__ import annotations

from collections.abc import Iterator

from trtdebug.catalog.findings import say
from trtdebug.catalog.versions import jetpack_for, parse_version
from trtdebug.diagnosis.rules.machine.driver import check_device, check_driver
from trtdebug.diagnosis.rules.machine.runtime import check_runtime
from trtdebug.diagnosis.rules.machine.software import check_software
from trtdebug.diagnosis.rules.machine.tables import tables_of
from trtdebug.diagnosis.rules.wording import note
from trtdebug.model import Event, Finding, Note
from trtdebug.probe.machine.findings import facts_of
from trtdebug.probe.machine.survey import Survey, Transcript


def survey(found: Survey, _: Event) -> list[Finding]:
    """Return all that `doctor` has to say."""
    checks: list[Finding] = [*check_driver(found)]
    checks += (event for index, device in enumerate(found.devices) for event in check_device(index, device))
    checks += check_software(found)
    checks += check_runtime(found)
    if found.launch.get("result") == "ok" and not any(isinstance(check, Event) for check in checks):
        checks.append(Event("success", say("machine.healthy", gpu=found.launch.get("name", "GPU"))))
    return [*facts_of(found), *checks, *_notes(found), *tables_of(found)]


def transcript(seen: Transcript, event: Event) -> Iterator[Finding]:
    """Its success speaks for its own lines alone, and only if none is missing."""
    if not seen.is_whole:
        yield Note(say("machine.cut-short"), event.file)
    for finding in survey(seen.survey, event):
        if not (isinstance(finding, Event) and finding.role == "success"):
            yield finding
        elif seen.is_whole:
            yield finding._replace(covers_lines=seen.lines)


def _notes(found: Survey) -> Iterator[Note]:
    for probe, reason in found.failures.items():
        yield note("machine.not-checked", probe=probe, reason=reason)
    if not found.launch and not found.failures:
        yield note("machine.not-launched")
    for name in dict.fromkeys(device.name for device in found.gpus if device.model is None):
        yield note("machine.unknown-gpu", name=name)
    if "l4t" in found.facts and not jetpack_for(parse_version(found.facts["l4t"])):
        yield note("machine.unknown-jetpack", l4t=found.facts["l4t"])
    if not (mode := found.facts.get("power_mode", "MAXN")).startswith("MAXN"):
        yield note("machine.power-mode", mode=mode)
