"""What the scan looks for in the raw bytes of a log."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from trtdebug.cache import cached, edition
from trtdebug.logs import cleaning
from trtdebug.logs.literals import Finder, Hit

_COLOUR_INSIDE_PHRASE = r"[a-z] ?\x1b\[[0-9;]*m(?:\x1b\[[0-9;]*[mK])* ?[a-z]"

# In a layer's name, a path or a compiler's option, "error" may stand on every line and report nothing.
_ERROR_AS_A_WORD = (
    r"(?m-i)(?:^-?|[^W-]|[^o]-|[^n]o-)error(?:$|[^\n_/.\"-]|[_/.-](?:$|[^\w\n]))",  # not -Werror, -Wno-error
    r'(?m-i)error"(?:$|[^:\n]|: ?$|:[^ f\n]|: [^f\n]|: ?fa?(?:$|[^al])|: ?fl)',  # not "is_error": false
    r"(?-i)Error|ERROR",
    r"error_t\b|error[_/.-][\w./-]*(?: ?[:=]|[(\"'\\\x1b])",  # a field, or the place in a message
    r"(?:NVRM|nvgpu|nvidia-uvm|nvidia-modeset): [^\n]*error",
)


class Found(NamedTuple):
    """What one search of raw text shows."""

    hits: list[Hit]  # of the line triggers
    bulk_triggers: frozenset[str]
    ties: list[Hit]  # of `cleaning.TIES`


class Gate:
    """Line triggers make a line worth a look, and bulk triggers a whole chunk."""

    def __init__(
        self,
        line_triggers: Sequence[str],
        bulk_triggers: Iterable[str],
        paired: Mapping[str, Sequence[str]],
        of_phases: Container[str],
    ) -> None:
        """Each of the `paired` line triggers counts only on a line with one of its words.

        The triggers `of_phases` only say what the program is doing, as each frame of a progress display does.
        """
        self._of_phases = of_phases
        self._patterns = (*map(_on_one_line, paired, paired.values()), *_ERROR_AS_A_WORD, *cleaning.TIES)
        self.bulk_triggers = sorted(set(bulk_triggers))
        self._line_triggers = line_triggers

    def find(self, data: bytes) -> Found:
        """Search once for all that the scan wants to know."""
        return self._sorted(self._finder.find(data))

    def find_few(self, data: bytes, most: int) -> Found | None:
        """Do as `find`, but give up at this many hits."""
        hits = self._finder.find(data, most)
        return self._sorted(hits) if len(hits) < most else None

    def _sorted(self, hits: list[Hit]) -> Found:
        bulk, ties = len(self.bulk_triggers), self._finder.size - len(cleaning.TIES)
        others = [hit for hit in hits if not bulk <= hit[1] < ties]
        if not others:
            return Found(hits, frozenset(), [])
        return Found(
            [hit for hit in hits if bulk <= hit[1] < ties],
            frozenset(self.bulk_triggers[which] for _, which in others if which < bulk),
            [(end, which - ties) for end, which in others if which >= ties],
        )

    def find_bulk(self, data: bytes) -> frozenset[str]:
        """Return the bulk triggers that `data` holds."""
        return frozenset(self.bulk_triggers[which] for _, which in self._bulk_finder.find(data))

    def find_ties(self, data: bytes) -> list[Hit]:
        """Return the hits of `cleaning.TIES` alone."""
        return self._tie_finder.find(data)

    def colours_split_phrases(self, data: bytes) -> bool:
        """Tell whether colour codes stand between words, where they would hide a trigger."""
        return b"\x1b" in data and bool(self._colour_finder.find(data, most=1))

    @cached_property
    def _finder(self) -> Finder:
        def raw_forms() -> bytes:
            forms = {form for trigger in self._line_triggers for form in cleaning.raw_forms(trigger)}
            return "\n".join(sorted(forms - {"error"})).encode()

        inputs = edition(cleaning.__file__) + "\n".join(self._line_triggers).encode()
        literals = [*self.bulk_triggers, *cached("raw-forms", inputs, raw_forms).decode().split("\n")]
        thinned = {which for which, literal in enumerate(literals) if literal in self._of_phases}
        return Finder(literals, self._patterns, once=len(self.bulk_triggers), thinned=thinned)

    @cached_property
    def _bulk_finder(self) -> Finder:
        return Finder(self.bulk_triggers, once=len(self.bulk_triggers))

    @cached_property
    def _tie_finder(self) -> Finder:
        return Finder(patterns=cleaning.TIES)

    @cached_property
    def _colour_finder(self) -> Finder:
        return Finder(patterns=[_COLOUR_INSIDE_PHRASE])


def _on_one_line(trigger: str, words: Sequence[str]) -> str:
    choice = f"(?:{'|'.join(words)})"
    return f"{trigger}.*{choice}|{choice}.*{trigger}"
