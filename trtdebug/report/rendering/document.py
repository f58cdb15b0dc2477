"""A document's data to finished text in one format."""

from __future__ import annotations

from collections import Counter
from typing import Any

from trtdebug.catalog.findings import say
from trtdebug.report.data import Data
from trtdebug.report.destination import Destination
from trtdebug.report.escaping import printable
from trtdebug.report.phrases import clip
from trtdebug.report.strings import map_strings

ISSUE_LIMIT = 65_536  # characters in the body of a GitHub issue
_ROOM_FOR_THE_USER = 2_000
# Tried in turn until Markdown fits: the most entries of a list, and the most characters of a string.
_CUTS = ((1_000, 2_000), (100, 1_000), (50, 500), (25, 500), (12, 300), (6, 300), (3, 200), (2, 120), (1, 80))
_LIST_NAMES = {
    "incidents": "findings",
    "followers": "later errors",
    "excerpt": "log lines",
    "rows": "table rows",
    "steps": "fixes",
    "evidence": "pieces of evidence",
}
_NOT_IN_MARKDOWN = ("fixes", "samples", "series")


def render_document(name: str, data: Data, to: Destination, *, fit: bool = True) -> str:
    """Render `data` as it is, with no redaction. With `fit`, Markdown is cut to fit a GitHub issue."""
    if to.format == "json" and not to.template:
        import json

        return json.dumps(data, indent=2) + "\n"

    from trtdebug.report.rendering.environment import render_template

    data = map_strings(data, lambda _, text: printable(text))
    if not fit or to.template or to.format not in ("markdown", "reply"):
        return render_template(name, data, to)
    for entries, characters in _CUTS:
        cut: Counter[str] = Counter()
        text = render_template(name, _shortened(data, entries, characters, cut), to) + _what_was_cut(cut)
        if len(text.encode()) < ISSUE_LIMIT - _ROOM_FOR_THE_USER:
            break
    return text


def _shortened(data: Any, entries: int, characters: int, cut: Counter[str], key: str = "") -> Any:
    if key in _NOT_IN_MARKDOWN:
        cut = Counter()
    if isinstance(data, str) and len(data) > characters:
        cut[""] += 1
        return clip(data, characters)
    if isinstance(data, dict):
        kept = list(data.items())[: max(entries, 40)]
        cut[f"entries of the {key}"] += len(data) - len(kept)
        return {name: _shortened(value, entries, characters, cut, name) for name, value in kept}
    if isinstance(data, list):
        most = max(entries, 20) if key in ("columns", "") else entries  # a row's cells have no key
        cut[_LIST_NAMES.get(key, key or "cells")] += max(0, len(data) - most)
        inner = "" if key == "rows" else key
        return [_shortened(value, entries, characters, cut, inner) for value in data[:most]]
    return data


def _what_was_cut(cut: Counter[str]) -> str:
    parts = [f"{what or say('report.long-lines')} ({number:,})" for what, number in cut.items() if number]
    return f"\n{say('report.cut', parts=', '.join(parts))}\n" if parts else ""
