"""What flows between the layers: findings from any source of evidence, and the diagnosis made of them."""

from trtdebug.model.diagnosis import NEWEST_FIRST, Diagnosis, Incident, LogInfo, RankedCause, RunInfo, Verdict
from trtdebug.model.findings import (
    NO_DETAILS,
    SUREST_FIRST,
    Code,
    Confidence,
    Event,
    Fact,
    Family,
    Finding,
    Note,
    Role,
    Series,
    Speaker,
    Step,
    Suspect,
    Table,
    observed,
)
from trtdebug.model.line import Line

__all__ = [
    "NEWEST_FIRST",
    "NO_DETAILS",
    "SUREST_FIRST",
    "Code",
    "Confidence",
    "Diagnosis",
    "Event",
    "Fact",
    "Family",
    "Finding",
    "Incident",
    "Line",
    "LogInfo",
    "Note",
    "RankedCause",
    "Role",
    "RunInfo",
    "Series",
    "Speaker",
    "Step",
    "Suspect",
    "Table",
    "Verdict",
    "observed",
]
