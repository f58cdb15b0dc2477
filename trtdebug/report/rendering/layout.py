"""Template filters that arrange a report's data: listings, columns, and what comes first."""

from __future__ import annotations

from collections.abc import Sequence

from trtdebug.report.data import Data

_LONGEST_WHY = 140


def in_two_parts(cause: Data) -> tuple[Data, Data]:
    """Split a cause into what fits above the next step, with a command if one comes early, and the rest."""
    evidence, steps = cause["evidence"], cause["steps"]
    reasons = 2 if sum(len(note["note"]) for note in evidence[:2]) <= _LONGEST_WHY else 1
    fixes = 2 if [bool(step["code"]) for step in steps[:2]] == [False, True] else 1
    return (
        {"evidence": evidence[:reasons], "steps": steps[:fixes]},
        {"evidence": evidence[reasons:], "steps": steps[fixes:]},
    )


def has_a_root_error(report: Data) -> bool:
    """Tell whether one error is the story. Otherwise it is in the tables, the notes and what was checked."""
    return any(each["verdict"] == "fault" and each["root"] for each in report["incidents"][:1])


def excerpts(incident: Data) -> list[Data]:
    """Merge the lines around an incident's events into one listing a file, in order, with gaps marked."""
    files: dict[str, dict[int, tuple[str, str]]] = {}
    events = [event for event in (incident["root"], *incident["followers"]) if event and event["line"]]
    for event in events:
        lines = files.setdefault(event["file"], {})
        lines.update({line["line"]: (line["text"], "") for line in event["excerpt"]})
    for event in reversed(events):
        lines = files[event["file"]]
        text, _ = lines.get(event["line"], (event["text"], ""))
        if event["last_line"] in lines:
            lines[event["last_line"]] = (lines[event["last_line"]][0], "follower")
        lines[event["line"]] = (text, "root" if event is incident["root"] else "follower")
    return [
        {
            "file": file,
            "lines": [
                {"line": number, "text": text, "mark": mark, "gap": index > 0 and number - 1 not in lines}
                for index, (number, (text, mark)) in enumerate(sorted(lines.items()))
            ],
        }
        for file, lines in files.items()
    ]


def listing(excerpt: Data) -> str:
    """Return one of `excerpts` as numbered text, with the root marked."""
    width = len(str(excerpt["lines"][-1]["line"]))
    rows = []
    for line in excerpt["lines"]:
        if line["gap"]:
            rows.append("  " + "...".rjust(width))
        rows.append(
            f"{'>' if line['mark'] == 'root' else ' '} {line['line']:>{width}}  {line['text']}".rstrip()
        )
    return "\n".join(rows)


def aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    """Return rows as lines of text whose columns line up."""
    cells = [[" ".join(str(cell).split()) for cell in row] for row in rows]
    widths: dict[int, int] = {}
    for row in cells:
        for index, cell in enumerate(row):
            widths[index] = max(widths.get(index, 0), len(cell))
    return ["  ".join(cell.ljust(widths[i]) for i, cell in enumerate(row)).rstrip() for row in cells]


FILTERS = (aligned, excerpts, has_a_root_error, in_two_parts, listing)
