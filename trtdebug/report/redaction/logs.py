"""Redacts a whole log. Every line keeps its number and its own text, and is read as it was before."""

from __future__ import annotations

import re
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from trtdebug.logs import dressing, wrapping
from trtdebug.logs.sources import CHUNK_BYTES
from trtdebug.records import PREFIX
from trtdebug.report.redaction.redactor import LINE_END, Redactor
from trtdebug.report.redaction.scanning import Found


def redacted(blocks: Iterable[str], redactor: Redactor) -> Iterator[str]:
    """Learn from the blocks now, but replace only on demand, when all the logs have told their names."""
    kept = [(zlib.compress(text.encode(), 1), found, wrap) for text, found, wrap in learnt(blocks, redactor)]
    return (_replaced(zlib.decompress(text).decode(), found, wrap, redactor) for text, found, wrap in kept)


def learnt(blocks: Iterable[str], redactor: Redactor) -> Iterator[tuple[str, Found, wrapping.Wrap | None]]:
    """Yield each block undressed, once the redactor knows its names. A join may be wrong, so it sees both."""
    for text, wrap in _undressed(blocks):
        if wrap:
            redactor.learn(_Wraps(text, wrap).joined)
        yield text, redactor.learn(text), wrap


def _replaced(text: str, found: Found, wrap: wrapping.Wrap | None, redactor: Redactor) -> str:
    if wrap is None:
        return redactor.text(text, found)
    wraps = _Wraps(text, wrap)
    split = [
        (wraps.place(start), wraps.place(end - 1) + 1, kind)
        for start, end, kind in redactor.spans(wraps.joined)
    ]
    return wraps.marked(redactor.text(text, Found([*found, *split])))


def _undressed(blocks: Iterable[str]) -> Iterator[tuple[str, wrapping.Wrap | None]]:
    """A colour, a correction, an escape or a wrap in the middle of a secret would hide it."""
    held = ""
    for block in blocks:
        is_dockers = '{"log":' in block
        if is_dockers:
            lines, stamps = dressing.unpack_records(block)
            block = "\n".join(map(str.__add__, stamps, lines.split("\n")))
        text, held = held + dressing.without_controls(block), ""
        wrap = None if is_dockers or PREFIX in text else wrapping.detect(text.splitlines())
        if wrap and len(block) >= CHUNK_BYTES // 2:  # its last line may go on in the next block
            cut = _Wraps(text, wrap).last_start
            text, held = text[:cut], text[cut:]
        yield text, wrap
    if held:
        yield held, wrap


class _Wraps:
    """A block of a hard-wrapped log, and the same with its lines joined."""

    def __init__(self, text: str, wrap: wrapping.Wrap) -> None:
        parts = re.split(f"({LINE_END})", text)
        lines = parts[::2]
        self._gaps = {
            index - 1: wrapping.gap(lines[index - 1], wrap) for index in wrapping.continuations(lines, wrap)
        }
        self._starts: list[int] = []  # of each line, in the text
        self._joined_starts: list[int] = []
        self.last_start = start = 0  # of the last line that continues no other
        pieces, length = [], 0
        for index, (line, end) in enumerate(zip(lines, [*parts[1::2], ""], strict=True)):
            if line and index - 1 not in self._gaps:
                self.last_start = start
            self._starts.append(start)
            self._joined_starts.append(length)
            start += len(line) + len(end)
            pieces.append(line + self._gaps.get(index, end))
            length += len(pieces[-1])
        self.joined = "".join(pieces)

    def place(self, position: int) -> int:
        """Return where a character of the joined text stands in the block."""
        index = bisect_right(self._joined_starts, position) - 1
        return self._starts[index] + position - self._joined_starts[index]

    def marked(self, changed: str) -> str:
        """Only their width shows which lines go on. If placeholders have changed that, say it with a mark."""
        parts = re.split(f"({LINE_END})", changed)
        wrap = wrapping.detect(parts[::2])
        if not wrap or _Wraps(changed, wrap)._gaps != self._gaps:
            for index, gap in self._gaps.items():
                parts[2 * index] = parts[2 * index].removesuffix(wrapping.MARK) + gap + wrapping.MARK
        return "".join(parts)
