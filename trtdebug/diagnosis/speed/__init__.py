"""Why is it slow? Names the limit that monitors and benchmarks show, with the figures."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from trtdebug import cause_ids
from trtdebug.diagnosis.environment import gpu_of
from trtdebug.model import Event, Finding, Note
from trtdebug.model.measurements import Benchmark, Telemetry

# A throttled or swapping machine also looks saturated, so those findings lead.
_ORDER = (
    cause_ids.HARDWARE_FAULT,
    cause_ids.POWER_OR_THERMAL,
    cause_ids.HOST_OUT_OF_MEMORY,
    cause_ids.GPU_BOUND,
    cause_ids.HOST_BOUND,
)


def examine(findings: Sequence[Finding], environment: Mapping[str, str]) -> Iterable[Finding]:
    """Yield a warning for each limit, with tables, series and notes."""
    records = [finding for finding in findings if isinstance(finding, (Telemetry, Benchmark))]
    if not records:
        return
    from trtdebug.diagnosis.speed import benchmarks, comparison

    runs = [record for record in records if isinstance(record, Benchmark)]
    failed = any(isinstance(finding, Event) and finding.role == "error" for finding in findings)
    results: list[Finding] = []
    of_cards: list[Finding] = []
    for record in records:
        if isinstance(record, Telemetry):
            from trtdebug.diagnosis.speed import monitors, plots

            judged = list(monitors.judge(record))
            results += judged
            of_cards += judged if record.tool != "tegrastats" else ()
            results += plots.describe(record)
    for result in benchmarks.judge(runs):
        # Beside a crash, a sample's timings are a distraction.
        if not failed or isinstance(result, Event):
            results.append(result)

    events = sorted((result for result in results if isinstance(result, Event)), key=_rank)
    seen: set[str] = set()
    for event in events:
        cause = event.suspects[0].cause
        # A card that a monitor finds busy is doing what it is for; a benchmark shows a wish for more speed.
        if cause in seen or (cause == cause_ids.GPU_BOUND and event in of_cards and not runs):
            yield Note(event.summary, event.file, event.line)
            continue
        details = dict(event.details)
        if cause == cause_ids.GPU_BOUND:
            details |= _ways_to_lighten(runs, environment)
        yield event._replace(details=details, leads=not seen and event.role == "warning")
        seen.add(cause)
    yield from (result for result in results if not isinstance(result, Event))
    yield from comparison.examine(findings)


def _rank(event: Event) -> tuple[bool, bool, int]:
    suspect = event.suspects[0]
    place = _ORDER.index(suspect.cause) if suspect.cause in _ORDER else len(_ORDER)
    return event.role != "warning", suspect.confidence == "possible", place


def _ways_to_lighten(runs: Sequence[Benchmark], environment: Mapping[str, str]) -> dict[str, str]:
    """The next precision down that this GPU runs fast, and the layer that costs most."""
    details: dict[str, str] = {}
    gpu = gpu_of(environment)
    available = gpu.precisions if gpu else {"FP16"}
    used = runs[-1].settings.get("precision", "") if runs else ""
    steps = [] if "8" in used or "4" in used else ["INT8"] if "16" in used else ["FP16", "INT8"]
    if faster := next((name for name in steps if name in available), None):
        details.update(faster_precision=faster, precision_flag=f"--{faster.lower()}")
    if runs and runs[-1].layers:
        slowest = runs[-1].layers[0]
        details.update(slowest_layer=slowest.name, slowest_share=f"{slowest.percent:.0f}")
    return details
