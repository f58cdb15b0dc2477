"""Finds thousands of literals in one pass, through Hyperscan."""

from __future__ import annotations

import re
import threading
from collections.abc import Container, Sequence
from contextlib import suppress

import hyperscan

from trtdebug.cache import cached, edition

Hit = tuple[int, int]  # where the match ends, and which expression it is
_AS_A_SCREEN = hyperscan.HS_FLAG_PREFILTER | hyperscan.HS_FLAG_MULTILINE


class Finder:
    """A set of literals and then of regular expressions, matched in any case."""

    def __init__(
        self,
        literals: Sequence[str] = (),
        patterns: Sequence[str] = (),
        *,
        once: int = 0,
        thinned: Container[int] = (),
        keep: bool = True,
        as_a_screen: bool = False,
    ) -> None:
        """The first `once` expressions report only their first hit in each search.

        Of the hits in a row of a `thinned` expression, only the first and the last are reported.
        Unless `keep` is false, the compiled set is kept for later runs. A screen takes patterns that were
        written for `re` and for one line, with their case, and may also report what they would not match.
        """

        mode = _AS_A_SCREEN if as_a_screen else hyperscan.HS_FLAG_CASELESS

        def build() -> bytes:
            expressions = [*map(re.escape, literals), *patterns] if patterns else literals
            encoded = [expression.encode() for expression in expressions]
            database = hyperscan.Database()
            ids = list(range(len(encoded)))
            flags = [mode | hyperscan.HS_FLAG_SINGLEMATCH * (each < once) for each in ids]
            database.compile(encoded, ids=ids, flags=flags, literal=not patterns)
            return bytes(hyperscan.dumpb(database))

        settings = f"{mode} {once} {len(literals)}"
        inputs = edition(hyperscan.__file__) + "\n".join((settings, *literals, *patterns)).encode()
        compiled = cached("finder", inputs, build) if keep else build()
        try:
            self._database = hyperscan.loadb(compiled, hyperscan.HS_MODE_BLOCK)
        except hyperscan.HyperscanError:  # a shared home folder, and another kind of processor
            self._database = hyperscan.loadb(build(), hyperscan.HS_MODE_BLOCK)
        self._thinned = thinned
        self.size = len(literals) + len(patterns)
        self._threads = threading.local()

    def find(self, data: bytes, most: int = 0) -> list[Hit]:
        """Return the hits in order of their ends, stopping after `most` if that is given."""
        hits: list[Hit] = []
        thinned = self._thinned

        def collect(which: int, _start: int, end: int, _flags: int, _context: object) -> bool:
            if which in thinned and len(hits) > 1 and hits[-1][1] == hits[-2][1] == which:
                hits[-1] = end, which
                return False
            hits.append((end, which))
            return len(hits) == most

        if not hasattr(self._threads, "scratch"):
            self._threads.scratch = hyperscan.Scratch(self._database)
        with suppress(hyperscan.ScanTerminated):
            self._database.scan(data, collect, scratch=self._threads.scratch)
        return hits
