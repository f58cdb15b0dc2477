"""Checks a cause file against the format, so that a mistake is named when it is loaded."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from trtdebug.catalog import codes, patterns, store
from trtdebug.catalog.entries import Effect, Language, Setting, checks_in
from trtdebug.catalog.migration import migrated
from trtdebug.catalog.signs import signs
from trtdebug.errors import InputError
from trtdebug.model import Confidence, Role

GROUPS = (
    *("Memory access", "Context and launch", "Resources", "Installation"),
    *("TensorRT engines and builds", "Hardware and system", "Speed", "Other"),
)
_VERSION_RANGE = r"(?:(?:[<>]=?|==)\d+(?:\.\d+)*(?:, ?|$))+"
_CONDITIONS = {"line": list, "near": list, "signs": list, "without": list}
_STEP = {
    "text": str,
    "code": str,
    "shell": bool,
    "language": str,
    "tensorrt": str,
    "cuda": str,
    **_CONDITIONS,
}
_FIELDS: dict[str, dict[str, type]] = {
    "messages": {
        "match": list,
        "summary": str,
        "why": str,
        "confidence": str,
        "also": list,
        "line": list,
        "unless": list,
        "role": str,
        "fatal": bool,
        "source": str,
    },
    "clues": {"effect": str, "why": str, "errors": list, "source": str, **_CONDITIONS},
    "fixes": {**_STEP, "setting": str},
    "confirm": {**_STEP, "decides": bool},
}
_REQUIRED = {"messages": "match", "clues": "effect", "fixes": "text"}
_TOP_FIELDS: dict[str, type] = {
    **dict.fromkeys(("title", "group", "about", "scenario"), str),
    **dict.fromkeys(("aliases", "sources", "unless"), list),
}
_APPLICATION_FIELDS: dict[str, type] = {
    "name": str,
    "unless": str,
    "library": bool,
    "settings": dict,
    "amounts": dict,
    **dict.fromkeys(("sources", "signs", "banners", "implies", "hides", "folders"), list),
}


def read_folder(folder: Path) -> dict[str, store.Document]:
    """Return a team's cause files by id, or raise InputError at the first mistake."""
    paths = sorted(folder.glob("*.toml"))
    if not paths:
        raise InputError(f"{folder}: not a folder with cause files (ID.toml) in it")
    documents = {path.stem: migrated(path.stem, store.parse(path)) for path in paths}
    built_in = store.documents("causes")
    for path in paths:
        if path.stem not in built_in and "title" not in documents[path.stem]:
            raise InputError(f"{path}: a new cause needs a title")
        for problem in problems(documents[path.stem], {*built_in, *documents}):
            raise InputError(f"{path}: {problem}")
    return documents


def check_built_ins() -> None:
    """Raise at the first mistake in our own files. Compiling every pattern is slow, and left to the tests."""
    documents = store.documents("causes")
    for name, document in documents.items():
        messages = [{**message, "match": [], "unless": []} for message in document.get("messages", ())]
        for problem in problems_of_a_built_in({**document, "messages": messages}, documents):
            raise InputError(f"{store.DATA / 'causes' / name}.toml: {problem}")


def problems_of_an_application(document: store.Document, cause_ids: Collection[str]) -> Iterator[str]:
    """Yield each thing that is wrong with an application's file."""
    sections = {section: document.get(section, []) for section in _REQUIRED}
    yield from _wrong_fields({key: document[key] for key in document.keys() - sections}, _APPLICATION_FIELDS)
    sections["fixes"] = [*sections["fixes"], *document["settings"].values()]
    entries = [entry for section in sections.values() for entry in section]
    named = {name for entry in entries for name in (entry.get("cause"), *entry.get("causes", ())) if name}
    yield from (f"unknown cause {name!r}" for name in named - {*cause_ids})
    yield from (f"unknown setting {kind!r}" for kind in document["settings"].keys() - get_args(Setting))
    yield from _unknown_signs((*document.get("implies", ()), *document.get("hides", ())))
    amounts = document.get("amounts", {})
    changed = {name for entry in entries for name in (*entry.get("lower", ()), *entry.get("higher", ()))}
    yield from (f"unknown amount {name!r}" for name in changed - amounts.keys())
    for amount in amounts.values():
        yield from _wrong_values({"match": amount["shown"]}, cause_ids)
    own_keys = {"cause", "causes", "lower", "higher"}
    plain = {
        name: [{key: entry[key] for key in entry.keys() - own_keys} for entry in section]
        for name, section in sections.items()
    }
    yield from problems(plain, cause_ids)


def problems(document: store.Document, cause_ids: Collection[str]) -> Iterator[str]:
    """Yield each thing that is wrong with a cause file or a file of messages."""
    yield from _wrong_fields(
        {key: value for key, value in document.items() if key not in _FIELDS}, _TOP_FIELDS
    )
    if isinstance(document.get("unless"), list):
        yield from _unknown_signs(map(str, document["unless"]))
    for section, fields in _FIELDS.items():
        entries = checks_in(document) if section == "confirm" else document.get(section, [])
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            yield f"write each entry of {section!r} under [[{section}]]"
            continue
        for number, entry in enumerate(entries, 1):
            found = list(_wrong_fields(entry, fields))
            if section in _REQUIRED and not entry.keys() & {_REQUIRED[section], "setting"}:
                found.append(f"{_REQUIRED[section]!r} is missing")
            for problem in found or _wrong_values(entry, cause_ids):
                yield f"[[{section}]] number {number}: {problem}"


def problems_of_a_built_in(document: store.Document, cause_ids: Collection[str]) -> Iterator[str]:
    """Yield `problems`, and what only a team's file may have: a group or an error code of its own."""
    yield from problems(document, cause_ids)
    if document.get("group") not in GROUPS:
        yield f"unknown group {document.get('group')!r} (known: {', '.join(GROUPS)})"
    for clue in document.get("clues", ()):
        yield from (
            f"unknown error {error!r}" for error in clue.get("errors", ()) if not codes.by_symbol(error)
        )


def _unknown_signs(names: Iterable[str]) -> Iterator[str]:
    return (f"unknown sign {name!r}" for name in names if name not in signs())


def _wrong_fields(entry: Mapping[str, Any], fields: Mapping[str, type]) -> Iterator[str]:
    for key, value in entry.items():
        if key not in fields:
            yield f"unknown key {key!r} (known: {', '.join(fields)})"
        elif not isinstance(value, fields[key]):
            yield f"{key!r} must be of type {fields[key].__name__}"
        elif isinstance(value, list) and not all(isinstance(item, str) for item in value):
            yield f"{key!r} must be a list of strings"


def _wrong_values(entry: Mapping[str, Any], cause_ids: Collection[str]) -> Iterator[str]:
    for pattern in (*entry.get("match", ()), *entry.get("unless", ())):
        try:
            patterns.compiled(pattern)
        except ValueError as error:
            yield f"pattern {pattern!r}: {error}"
    for pattern in entry.get("match", ()):
        if min(len(trigger.encode()) for trigger in patterns.triggers(pattern)) < patterns.SHORTEST_TRIGGER:
            yield f"pattern {pattern!r} needs {patterns.SHORTEST_TRIGGER} literal characters in a row"
    for key, kind in (
        ("confidence", Confidence),
        ("role", Role),
        ("effect", Effect),
        ("setting", Setting),
        ("language", Language),
    ):
        allowed = [each for each in get_args(kind) if each != "observed"]  # only a parser can observe
        if key in entry and entry[key] not in allowed:
            yield f"{key!r} must be one of {', '.join(allowed)}"
    for cause in entry.get("also", ()):
        if cause not in cause_ids:
            yield f"unknown cause {cause!r}"
    yield from _unknown_signs((*entry.get("signs", ()), *entry.get("without", ())))
    for key in ("tensorrt", "cuda"):
        if key in entry and not re.fullmatch(_VERSION_RANGE, entry[key]):
            yield f"{key!r} must be a range such as '>=8.5,<10'"
