"""A diagnosis as plain data: the JSON report, and what every template sees."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterable
from typing import Any

from trtdebug import __version__
from trtdebug.model import Diagnosis, Event, Incident, Note, RankedCause, RunInfo, Series, Step

SCHEMA_VERSION = 1
Data = dict[str, Any]


def diagnosis_data(diagnosis: Diagnosis) -> Data:
    """Return the report that `report.schema.json` describes, not yet redacted."""
    data = {
        "schema_version": SCHEMA_VERSION,
        "trtdebug_version": __version__,
        "verdict": diagnosis.verdict,
        "summary": diagnosis.summary,
        "incidents": [incident_data(incident) for incident in diagnosis.incidents],
        "environment": dict(diagnosis.environment),
        "missing": list(diagnosis.missing),
        "collect": [step._asdict() for step in diagnosis.collect],
        "notes": _notes(diagnosis.notes),
        "tables": [
            {"title": table.title, "columns": list(table.columns), "rows": [list(row) for row in table.rows]}
            | ({"id": table.id} if table.id else {})
            | ({"leads": True} if table.leads else {})
            for table in diagnosis.tables
        ],
        "series": [_series(series) for series in diagnosis.series],
        "logs": [log._asdict() for log in diagnosis.logs],
        "run": _run(diagnosis.run) if diagnosis.run else None,
    }
    return data | {"program_exit": diagnosis.run.program_exit} if diagnosis.run else data


def incident_data(incident: Incident) -> Data:
    """Return one entry of the report's `incidents`."""
    root = _event(incident.root)
    has_line = incident.root.line is not None
    return {
        "verdict": incident.verdict,
        "summary": incident.summary,
        "root": root if has_line else None,
        "observation": None if has_line else root,
        "followers": [_event(event) for event in incident.followers],
        "causes": [_cause(cause) for cause in incident.causes],
        "next_step": incident.next_step,
        "fingerprint": incident.fingerprint,
        "details": dict(incident.details),
        "notes": _notes(incident.notes),
        "command": incident.command,
    }


def _event(event: Event) -> Data:
    first = event.codes[0] if event.codes else None
    return {
        "file": event.file,
        "line": event.line,
        "text": event.text,
        "code": first.number if first else None,
        "symbol": first.symbol if first else None,
        "readings": [
            {"family": code.family, "code": code.number, "symbol": code.symbol, "meaning": code.meaning}
            for code in event.codes
        ],
        "role": event.role,
        "summary": event.summary,
        "repeats": event.repeats,
        "last_line": event.last_line,
        "stack": [frame._asdict() for frame in event.stack],
        "excerpt": [{"line": line.number, "text": line.text} for line in event.excerpt],
    }


def _cause(cause: RankedCause) -> Data:
    return {
        "id": cause.id,
        "title": cause.title,
        "confidence": cause.confidence,
        "evidence": _notes(cause.evidence),
        "fixes": [_sentence(step) for step in cause.fixes],
        "steps": [step._asdict() for step in cause.fixes],
        "confirm": cause.confirm._asdict(),
        "scenario": cause.scenario,
    }


def _sentence(step: Step) -> str:
    return "\n".join(part for part in step if part)


def _notes(notes: Iterable[Note]) -> list[Data]:
    return [{"file": note.file, "line": note.line, "note": note.text} for note in notes]


def _series(series: Series) -> Data:
    return {
        "name": series.name,
        "unit": series.unit,
        "file": series.file,
        "ceiling": series.ceiling,
        "samples": [value for value in series.values if math.isfinite(value)],  # JSON has no NaN
    }


def _run(run: RunInfo) -> Data:
    return run._asdict() | {
        "command": shlex.join(run.command),
        "program": shlex.join(run.program),
        "options": shlex.join(run.options),
        "environment": dict(run.environment),
        "checked": list(run.checked),
        "not_checked": list(run.not_checked),
    }
