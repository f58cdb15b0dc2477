"""Causes and the messages that point to them, built from their files only when first needed."""

import marshal
import os
import re
from collections.abc import Iterable, KeysView, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from trtdebug.cache import cached, edition
from trtdebug.catalog import patterns, store
from trtdebug.catalog.codes import CodeEntry
from trtdebug.catalog.entries import Clue, Fix, Message, checks_in

_FOLDERS = {"/": "messages", "@": "applications"}  # by the mark before a file's name


class Cause(NamedTuple):
    """Something that a user must change."""

    id: str
    title: str
    group: str
    about: str
    confirm: tuple[Fix, ...]  # the first that applies is shown
    scenario: str | None
    aliases: tuple[str, ...]
    sources: tuple[str, ...]
    messages: tuple[Message, ...]
    clues: tuple[Clue, ...]
    fixes: tuple[Fix, ...]
    unless: tuple[str, ...]  # signs that rule it out


class MessagePattern(NamedTuple):
    """One pattern of a message, by its place in the catalog."""

    trigger: str
    pattern: str
    document: str  # a cause, /FILE of messages or @APPLICATION
    position: int


class _Index(NamedTuple):
    message_patterns: dict[str, list[tuple[str, str, int]]]  # by trigger
    alarming_triggers: dict[str, list[str]]
    causes_with_clues_for: dict[str, list[str]]
    triggers_of_phases: set[str]


class Catalog:
    """The built-in causes and messages, with a team's own if there are any."""

    def __init__(self, extra: Mapping[str, store.Document] | None = None) -> None:
        self._extra = extra or {}
        built_in, merged = store.documents("causes"), {}
        for name, document in self._extra.items():
            base = built_in.get(name, {})
            lists = {key: document.get(key, []) + base.get(key, []) for key in ("messages", "clues", "fixes")}
            merged[name] = {**base, **document, **lists}
        self._merged = merged
        self.ids = tuple(dict.fromkeys((*built_in, *merged)))
        self._causes: dict[str, Cause] = {}
        self._messages: dict[MessagePattern, Message] = {}

    def cause(self, cause_id: str) -> Cause | None:
        """Return the cause with this id, if there is one."""
        if cause_id not in self._causes and cause_id in self.ids:
            document = self._document(cause_id)
            self._causes[cause_id] = Cause(
                cause_id,
                document["title"],
                document.get("group", "Other"),
                document.get("about", ""),
                tuple(Fix(**check) for check in checks_in(document)),
                document.get("scenario"),
                tuple(document.get("aliases", ())),
                tuple(document.get("sources", ())),
                tuple(Message(cause_id, **message) for message in document.get("messages", ())),
                tuple(Clue(**clue) for clue in document.get("clues", ())),
                tuple(Fix(**fix) for fix in document.get("fixes", ())),
                tuple(document.get("unless", ())),
            )
        return self._causes.get(cause_id)

    def causes(self) -> list[Cause]:
        """Return every cause."""
        return [cause for cause_id in self.ids if (cause := self.cause(cause_id))]

    def message(self, pattern: MessagePattern) -> Message:
        """Return the message that this pattern belongs to."""
        if pattern not in self._messages:
            entry = dict(self._document(pattern.document)["messages"][pattern.position])
            own = None if pattern.document[0] in _FOLDERS else pattern.document
            self._messages[pattern] = Message(entry.pop("cause", own), **entry)
        return self._messages[pattern]

    def causes_of(self, code: CodeEntry) -> list[str]:
        """Return the code's usual causes, then each cause that a clue of its own ties to the code."""
        symbols = {symbol.lower() for symbol in (code.symbol, code.twin) if symbol}
        tied = (
            cause.id
            for symbol in sorted(symbols)
            for cause in filter(None, map(self.cause, self.causes_with_clues_for.get(symbol, ())))
            if any(clue.effect != "against" and symbol in map(str.lower, clue.errors) for clue in cause.clues)
        )
        return list(dict.fromkeys((*code.causes, *tied)))

    @property
    def message_patterns(self) -> list[MessagePattern]:
        """Every pattern of every message."""
        return self.patterns_with(self.triggers)

    @property
    def triggers(self) -> KeysView[str]:
        """One of these is in every line that matches a message."""
        return self._index.message_patterns.keys()

    @property
    def alarming_triggers(self) -> dict[str, list[str]]:
        """The triggers, without those that only harmless messages have.

        A short one may come with words, one of which a line must hold too.
        """
        return self._index.alarming_triggers

    @property
    def triggers_of_phases(self) -> set[str]:
        """The triggers that only `context` messages have."""
        return self._index.triggers_of_phases

    def patterns_with(self, triggers: Iterable[str]) -> list[MessagePattern]:
        """Return the patterns that have one of these triggers."""
        known = self._index.message_patterns
        return [MessagePattern(trigger, *each) for trigger in triggers for each in known.get(trigger, ())]

    @property
    def causes_with_clues_for(self) -> dict[str, list[str]]:
        """For each error, in lower case, the causes that have a clue about it."""
        return self._index.causes_with_clues_for

    def _document(self, name: str) -> store.Document:
        if name[0] in _FOLDERS:
            return store.documents(_FOLDERS[name[0]])[name[1:]]
        return self._merged.get(name) or store.documents("causes")[name]

    @cached_property
    def _index(self) -> _Index:
        stamps = b"".join(map(store.stamp, ("causes", "messages", "applications")))
        inputs = stamps + edition(__file__, patterns.__file__) + repr(self._extra).encode()
        return _Index(
            *marshal.loads(cached("index", inputs, lambda: marshal.dumps(tuple(self._new_index()))))
        )

    def _new_index(self) -> _Index:
        from trtdebug.catalog import validation

        validation.check_built_ins()  # this runs once after each edit
        index, of_other_roles = _Index({}, {}, {}, set()), set[str]()
        others = (mark + name for mark, folder in _FOLDERS.items() for name in store.documents(folder))
        for name in (*self.ids, *others):
            for position, message in enumerate(self._document(name).get("messages", ())):
                for pattern in message["match"]:
                    for trigger in patterns.triggers(pattern):
                        index.message_patterns.setdefault(trigger, []).append((pattern, name, position))
                        is_a_phase = message.get("role") == "context"
                        (index.triggers_of_phases if is_a_phase else of_other_roles).add(trigger)
                        if message.get("role") != "harmless":
                            _note_alarming(index.alarming_triggers, trigger, message.get("line", ()))
        index.triggers_of_phases.difference_update(of_other_roles)
        for cause_id in self.ids:
            clues = self._document(cause_id).get("clues", ())
            for error in {error.lower() for clue in clues for error in clue.get("errors", ())}:
                index.causes_with_clues_for.setdefault(error, []).append(cause_id)
        return index


def _note_alarming(known: dict[str, list[str]], trigger: str, words: Sequence[str]) -> None:
    """Only plain words stand in a raw log as they do in a clean line."""
    is_plain = all(re.fullmatch(r"\w+", word, re.ASCII) for word in (trigger.replace(" ", ""), *words))
    is_paired = words and is_plain and len(trigger) < patterns.RARE_ENOUGH and known.get(trigger) != []
    known[trigger] = sorted({*known.get(trigger, ()), *words}) if is_paired else []


def load(folder: str | os.PathLike[str] | None = None) -> Catalog:
    """Return the catalog, with the cause files of `folder` added as they are now."""
    if folder is None:
        return _load(None, b"")
    stamp = b""
    with suppress(OSError):  # reading the folder gives the clear message
        stamp = store.stamp_of(Path(folder))
    return _load(Path(folder), stamp)


@cache
def _load(folder: Path | None, _stamp: bytes) -> Catalog:
    if folder is None:
        return Catalog()
    from trtdebug.catalog import validation

    return Catalog(validation.read_folder(folder))
