"""Reads the records of version 2 that version 3 has no more: those of fences that knew no address."""

from __future__ import annotations

import json
from typing import Any, get_args

from trtdebug import records
from trtdebug.catalog.findings import say
from trtdebug.observations import Blindness, Gap, Limit, Observation

_ILLEGAL_ADDRESS = 700


def migrate(line: str) -> Observation:
    """Return a marked line as today's observation, or raise ValueError."""
    name, _, text = line.partition(f"{records.PREFIX}2] ")[2].partition(": ")
    fields: Any = json.loads(text)
    try:
        if name == "illegal-address":
            return records.build("kernel-fault", _as_kernel_fault(fields))
        if name == "gap" and fields["kind"] not in (*get_args(Blindness), *get_args(Limit)):
            return Gap("stated", say("guard.older-fences", kind=fields["kind"]))
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(text) from error
    return records.build(name, fields)


def _as_kernel_fault(old: dict[str, Any]) -> dict[str, Any]:
    """Its arguments were those of all its launches together."""
    given = old.get("arguments", [])
    shared = {
        "kind": "kernel",
        "arguments": [
            each | {"address": place} for place, each in enumerate(given, 1) if each["state"] != "null"
        ],
        "has_null": [each["state"] for each in given] == ["null"],
    }
    return old | {"status": _ILLEGAL_ADDRESS, "work": [each | shared for each in old.get("work", [])]}
