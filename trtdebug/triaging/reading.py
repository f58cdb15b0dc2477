"""The work that is handed out: a batch of files to the little that triage needs from each."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

from trtdebug import cause_ids
from trtdebug.catalog import causes
from trtdebug.diagnosis.runs.origin import origin
from trtdebug.errors import TrtdebugError
from trtdebug.logs.sources import Source
from trtdebug.model import SUREST_FIRST, Event, Incident, Verdict
from trtdebug.pipeline import diagnose_sources
from trtdebug.report.inputs import open_input
from trtdebug.triaging.results import Kind, Sighting, Unread

_PEER_CAUSES = (cause_ids.COLLECTIVE_TIMEOUT, cause_ids.NCCL_TRANSPORT)
_HOST_IN_NAME = r"(?i)(?<![a-z])(?:node|host)[-_]?\d+"
Example = tuple[Incident, str]  # and the path of its file


class LogResult(NamedTuple):
    """One log's verdict and faults."""

    name: str
    path: str  # differs for a log inside an archive
    verdict: Verdict
    sightings: tuple[Sighting, ...]


class BatchResult(NamedTuple):
    """A whole incident is large, so a batch returns just one for each fingerprint."""

    logs: list[LogResult]
    examples: dict[str, Example]
    unread: list[Unread]


@lru_cache(maxsize=1)
def _examples_sent(_triage: bytes) -> dict[str, tuple[int, int]]:
    """Return the doubt and the batch of the best example of each fault that this process has returned."""
    return {}


def read_batch(
    files: Sequence[str],
    number: int = 0,
    *,
    triage: bytes = b"",
    folder: str,
    encoding: str,
    catalog: str | None,
) -> BatchResult:
    """Diagnose each log by itself. `files` are relative to `folder`, since a worker may start elsewhere.

    An example is left out if an earlier batch of the same `triage` gave one as good.
    """
    batch = BatchResult([], {}, [])
    sent = _examples_sent(triage) if triage else {}
    knowledge = cache(partial(causes.load, catalog))  # each load looks at a team's files for changes

    def is_an_example(incident: Incident) -> bool:
        doubt, earlier = sent.get(incident.fingerprint, (0, number))
        is_needed = earlier >= number or _doubt(incident) < doubt
        return is_needed and is_better_example(incident, batch.examples.get(incident.fingerprint))

    for file in files:
        path = os.path.join(folder, file)
        try:
            for source in open_input(path, encoding):
                name = log_name(file, path, source)
                diagnosis = diagnose_sources(
                    [Source(name, source.chunks)], catalog=knowledge(), will_be_shown=is_an_example
                )
                sightings = [each for incident in diagnosis.incidents for each in _sightings(name, incident)]
                batch.logs.append(LogResult(name, file, diagnosis.verdict, tuple(sightings)))
                for incident in diagnosis.incidents:
                    if incident.summary and is_an_example(incident):
                        batch.examples[incident.fingerprint] = (incident, file)
        except TrtdebugError as error:
            batch.unread.append(Unread(file, str(error).removeprefix(path).lstrip(":/ ")))
        except Exception as error:  # one file must not cost the other ten thousand their answer
            batch.unread.append(Unread(file, f"trtdebug failed on it: {error!r}"))
    sent |= {fingerprint: (_doubt(each), number) for fingerprint, (each, _) in batch.examples.items()}
    return batch


def log_name(file: str, path: str, source: Source) -> str:
    """Name a log after the `file` that was opened as `path`, even if it is one of many in a bundle."""
    return file + source.name[len(path) :] if source.name.startswith(path) else f"{file}/{source.name}"


def is_better_example(incident: Incident, best: Example | None) -> bool:
    """Prefer the log that tells most about the cause, and else the first."""
    return best is None or _doubt(incident) < _doubt(best[0])


def _doubt(incident: Incident) -> int:
    return SUREST_FIRST.index(incident.causes[0].confidence) if incident.causes else 3


def _sightings(file: str, incident: Incident) -> Iterator[Sighting]:
    """Yield the root, and the first error of each other rank that wrote to the same log."""

    def sighting(event: Event, kind: Kind, known: Mapping[str, str]) -> Sighting:
        rank, seconds = known.get("rank", ""), known.get("seconds")
        return Sighting(
            file,
            event.line,
            incident.fingerprint,
            kind,
            known.get("host") or next(iter(re.findall(_HOST_IN_NAME, file)), None),
            int(rank) if rank.isdecimal() else None,
            known.get("time"),
            float(seconds) if seconds else None,
        )

    kind = _kind(incident.root, incident.causes[0].id if incident.causes else None)
    root = sighting(incident.root, kind, incident.details)
    yield root
    others = list(_repeats(root, incident.root))
    for event in incident.followers:
        if event.role in ("error", "consequence"):
            cause = event.suspects[0].cause if event.suspects else None
            follower = sighting(event, _kind(event, cause), origin(event))
            others += [follower, *_repeats(follower, event)]
    ranks = {root.rank, None}
    for other in others:
        if other.rank not in ranks:
            ranks.add(other.rank)
            yield other


def _repeats(first: Sighting, event: Event) -> Iterator[Sighting]:
    """Like lines of many ranks are folded into the first, whose line and time then stand for all."""
    return (first._replace(rank=rank, host=None) for rank in event.ranks)


def _kind(event: Event, cause: str | None) -> Kind:
    if event.role == "warning":
        return "warning"
    is_about_peers = cause in _PEER_CAUSES or any(code.family == "nccl" for code in event.codes)
    if event.role == "consequence":
        # Within one log a crash usually follows an error; as a rank's first error, it is its own trouble.
        return "echo" if is_about_peers or not cause or _was_told_to_stop(event) else "own"
    return "peer" if cause in _PEER_CAUSES or (is_about_peers and not cause) else "own"


def _was_told_to_stop(event: Event) -> bool:
    return any(code.symbol in ("SIGTERM", "SIGINT", "SIGHUP") for code in event.codes)
