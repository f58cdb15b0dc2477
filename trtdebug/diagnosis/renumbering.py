"""An export is rearranged to be read. Its lines then get back the numbers that `grep -n` gives them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from trtdebug.logs.exports import Arranged
from trtdebug.model import NEWEST_FIRST, Diagnosis, Event, Incident, Note


def as_in_the_file(diagnosis: Diagnosis, export: Arranged) -> Diagnosis:
    """Return the diagnosis with each line of the export under its number in the file."""
    file, numbers = export.source.name, export.numbers

    def line(number: int) -> int:
        return numbers[min(number, len(numbers)) - 1]

    def words(text: str, before: str = rf"{re.escape(file)}:") -> str:
        return re.sub(rf"({before})(\d+)", lambda found: f"{found[1]}{line(int(found[2]))}", text)

    def event(each: Event) -> Event:
        if each.file != file:
            return each
        return each._replace(
            line=each.line and line(each.line),
            last_line=each.last_line and line(each.last_line),
            excerpt=tuple(near._replace(number=line(near.number)) for near in each.excerpt),
        )

    def notes(several: Iterable[Note]) -> tuple[Note, ...]:
        return tuple(
            Note(words(text), name, line(number) if number and name == file else number)
            for text, name, number in several
        )

    def incident(each: Incident) -> Incident:
        return replace(
            each,
            root=event(each.root),
            followers=tuple(map(event, each.followers)),
            causes=tuple(cause._replace(evidence=notes(cause.evidence)) for cause in each.causes),
            notes=notes(each.notes),
            details={**each.details, **NEWEST_FIRST}
            if export.is_reversed and each.root.file == file
            else each.details,
        )

    # With no incident, the summary may say where a run passed. After a colon it quotes the log.
    ours, colon, quoted = diagnosis.summary.partition(": ")
    is_about_this_file = not diagnosis.incidents and len(diagnosis.logs) == 1
    return replace(
        diagnosis,
        summary=words(ours, r"\bline ") + colon + quoted if is_about_this_file else diagnosis.summary,
        incidents=tuple(map(incident, diagnosis.incidents)),
        notes=notes(diagnosis.notes),
        tables=tuple(
            table._replace(title=words(table.title), columns=tuple(map(words, table.columns)))
            for table in diagnosis.tables
        ),
        logs=tuple(log._replace(lines=export.lines) if log.name == file else log for log in diagnosis.logs),
    )
