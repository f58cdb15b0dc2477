"""Causes and topics as entries, with no log to say which stack the user has."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from trtdebug.catalog import applications, patterns, store
from trtdebug.catalog.causes import Catalog, Cause
from trtdebug.catalog.entries import Fix
from trtdebug.catalog.findings import say
from trtdebug.diagnosis import amounts
from trtdebug.explaining.model import Advice, Entry, Lead, Section
from trtdebug.model import Confidence, Step

_CAUSES_WITH_FIXES = 3
_FIXES_OF_A_LEAD = 2
_PHRASES_SHOWN = 2
_PLACEHOLDERS = {"sm": "XX", "compute_capability": "X.Y", "command": "YOUR_COMMAND"}
_SIGN_NAMES = {
    name.lower(): name
    for name in (
        *("Python", "TensorRT", "TensorRT-LLM", "PyTorch", "TensorFlow", "JAX", "Caffe", "Darknet", "PyCUDA"),
        *("CuPy", "Numba", "DeepStream", "Ultralytics", "vLLM", "OpenCV", "Windows", "Jetson", "WSL"),
    )
} | {
    "powershell": "Windows",
    "jetpack-board": "a Jetson before Thor",
    "gpu-has-precision": "the GPU has the precision",
}


def named(name: str, catalog: Catalog) -> Entry | None:
    """Return the topic or the cause with this id or alias."""
    for topic, document in store.documents("topics").items():
        if name == topic or (name not in catalog.ids and name in document.get("aliases", ())):
            return topic_entry(topic, catalog)
    cause = catalog.cause(name) or next((each for each in catalog.causes() if name in each.aliases), None)
    if cause:
        return cause_entry(cause)
    name = name.replace(".", "-")
    return application_entry(name) if name in applications.ids() else None


def application_entry(name: str) -> Entry:
    """Return an application's own settings, and its fixes for each cause."""
    found = applications.application(name)
    sections = [Section(say("explain.settings"), list(_advice(found.settings.values())))]
    for cause in dict.fromkeys(fix.causes[0] for fix in found.fixes):
        sections.append(Section(cause, list(_advice(fix for fix in found.fixes if fix.causes[0] == cause))))
    title = say("explain.application", name=found.name)
    return Entry("topic", name, name, title, sections=sections, sources=list(found.sources))


def cause_entry(cause: Cause) -> Entry:
    """Return all that the catalog says of a cause, the fixes for everybody first."""
    fixes = sorted(cause.fixes, key=lambda fix: (bool(fix.line or fix.near), bool(fix.signs)))
    checks = sorted(cause.confirm, key=lambda check: bool(_when(check)))
    sections = [
        Section(say("explain.confirm-it"), list(_advice(checks))),
        Section(say("explain.fix-it"), list(_advice(fixes))),
        *see_it(cause.scenario),
    ]
    return Entry(
        "cause",
        cause.id,
        cause.id,
        cause.title,
        about=cause.about,
        sections=[section for section in sections if section.steps],
        sources=list(cause.sources),
    )


def see_it(scenario: str | None) -> list[Section]:
    """Return the section that points to a scenario, if there is one."""
    return [Section(say("explain.see-it"), [Advice("", f"trtdebug repro {scenario}")])] if scenario else []


def topic_entry(name: str, catalog: Catalog) -> Entry:
    """Return one file of `data/topics`."""
    topic = store.documents("topics")[name]
    return Entry(
        "topic",
        name,
        name,
        topic["title"],
        about=topic["about"],
        causes=[
            Lead(cause.id, cause.title, "possible", [])
            for cause in filter(None, map(catalog.cause, topic.get("causes", ())))
        ],
        sections=[
            Section(section["title"], [Advice(**step) for step in section["steps"]])
            for section in topic["sections"]
        ],
        sources=topic.get("sources", []),
    )


def leads(ids: Iterable[str], catalog: Catalog, *, wording: str = "", likely: bool = False) -> list[Lead]:
    """Return causes in order, the first few with the fixes that suit an error of this `wording`."""
    found = []
    for place, cause in enumerate(filter(None, map(catalog.cause, ids))):
        suited = (
            fix._replace(line=(), without=()) for fix in cause.fixes if _suits_anyone(fix, wording.lower())
        )
        most = _FIXES_OF_A_LEAD if place == 0 else int(place < _CAUSES_WITH_FIXES)
        confidence: Confidence = "likely" if likely and place == 0 else "possible"
        found.append(Lead(cause.id, cause.title, confidence, list(_advice(suited))[:most]))
    return found


def _suits_anyone(fix: Fix, wording: str) -> bool:
    is_outdated = "<" in fix.tensorrt + fix.cuda
    is_meant = not fix.line or any(phrase.lower() in wording for phrase in fix.line)
    return is_meant and not (fix.signs or fix.near or fix.setting or is_outdated)


def _advice(fixes: Iterable[Fix]) -> Iterator[Advice]:
    for fix in fixes:
        text, code = patterns.fill(fix.text, {}), patterns.fill(_with_placeholders(fix.code), {})
        if text is not None and (text or code):  # a sentence with a blank in it needs a log
            yield Advice(*amounts.with_changes(Step(text, code or ""), fix, {}), _when(fix), fix.shell)


def _with_placeholders(code: str) -> str:
    """Turn each blank that has no fallback into a word for the reader to replace."""
    return re.sub(r"(?<!\{)\{(\w+)\}", lambda blank: _PLACEHOLDERS.get(blank[1], blank[1].upper()), code)


def _when(fix: Fix) -> str:
    versions = {"TensorRT": fix.tensorrt, "CUDA": fix.cuda}
    names = [_SIGN_NAMES.get(sign, sign.replace("-", " ")) for sign in fix.signs]
    parts = [name for name in names if not versions.get(name)]
    parts += [f"{name} {span}" for name, span in versions.items() if span]
    if phrases := [f'"{phrase.strip()}"' for phrase in (fix.line or fix.near)[:_PHRASES_SHOWN]]:
        parts.append(say("explain.log-says", phrases=" or ".join(phrases)))
    return ", ".join(parts)
