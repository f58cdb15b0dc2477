"""What the rules make of one record. `inside/stopping.py` runs this module to ask from another Python."""

from __future__ import annotations

import json
import sys
from functools import lru_cache

from trtdebug import records
from trtdebug.diagnosis import rules
from trtdebug.diagnosis.runs.chains import suspected
from trtdebug.model import Event, Note, observed

_NUMBERS = ("needed", "allocation_size")


@lru_cache(maxsize=256)
def judge(record: bytes) -> Event | Note:
    """Return a fault as an error or a warning, and a gap as a note."""
    finding, *_ = rules.judge([observed(records.decode(record.decode()), "guard")])
    assert isinstance(finding, Event | Note)
    return finding


def as_error(fault: Event) -> tuple[str, str, dict[str, str | int]]:
    """Return a GuardError's message, cause and details."""
    cause = suspected(fault)[0]
    details = {name: int(value) if name in _NUMBERS else value for name, value in fault.details.items()}
    return f"{fault.text} [{cause}]", cause, details


if __name__ == "__main__":
    verdict = judge(sys.stdin.buffer.read())
    assert isinstance(verdict, Event)
    print(json.dumps(as_error(verdict)))
