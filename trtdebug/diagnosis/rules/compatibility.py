"""The driver against CUDA against TensorRT against the GPU, as far as a log states them.

Stated versions are often wrong, so a conflict here never makes a fault. It strengthens a cause where the
failure is of a kind that it could explain, and is a note otherwise.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from trtdebug import cause_ids
from trtdebug.catalog import versions
from trtdebug.catalog.findings import say, suspects
from trtdebug.catalog.gpus import Gpu
from trtdebug.catalog.targets import desktop_code_on_jetson, parse_targets, targets_against_gpu
from trtdebug.catalog.versions import Conflict, dotted, parse_version
from trtdebug.diagnosis.environment import gpu_of
from trtdebug.diagnosis.runs.chains import suspected
from trtdebug.model import FAILURES, Event, Fact, Finding, Note, Suspect

# A conflict counts when the failure already points to its cause, or to one that looks the same in a log.
_LOOK_ALIKES = {
    cause_ids.ARCH_MISMATCH: {cause_ids.LIBRARY_VERSION_MISMATCH},
    cause_ids.DRIVER_TOO_OLD: {
        cause_ids.DRIVER_BROKEN,
        cause_ids.LIBRARY_VERSION_MISMATCH,
        cause_ids.NO_DEVICE_VISIBLE,
    },
}
_MENTIONS = {
    "FP16": ("fp16",),
    "INT8": ("int8",),
    "BF16": ("bf16", "bfloat16"),
    "FP8": ("fp8",),
    "FP4": ("nvfp4", "fp4"),
}


def examine(findings: Sequence[Finding], environment: Mapping[str, str]) -> Iterator[Finding]:
    """Yield hints and notes on the versions in `environment`."""
    events = [finding for finding in findings if isinstance(finding, Event)]
    troubles = [event for event in events if event.role in (*FAILURES, "warning")]
    # A probe's events have no line, and the probe has applied these rules to what it measured.
    if not environment or not any(event.line for event in troubles):
        return
    gpu = gpu_of(environment)
    causes = {cause for event in troubles for cause in suspected(event)}
    one_run = not any(event.role == "start" for event in events)
    if any(event.role in FAILURES for event in troubles):
        for fact, conflict in _conflicts(environment, gpu):
            if conflict:
                source = _source(findings, fact, environment[fact])
                # A hint with no place bears on every run, not only the one beside the stated version.
                yield from _weigh(
                    conflict, causes, source if one_run else source._replace(file=None, line=None)
                )
    if gpu:
        yield from _missing_precisions(gpu, events, environment.get("command", ""), causes)


def _conflicts(environment: Mapping[str, str], gpu: Gpu | None) -> Iterator[tuple[str, Conflict | None]]:
    """Yield each check, with the fact whose line is its evidence."""
    cuda, tensorrt = parse_version(environment.get("cuda")), parse_version(environment.get("tensorrt"))
    if cuda and not 4 <= cuda[0] <= 20:  # no release of CUDA has such a number
        cuda = ()
    who = f"CUDA {dotted(cuda[:2])}"
    if cuda:
        jetson = bool(gpu and gpu.jetson)
        served = versions.served_cuda(environment.get("driver_cuda"), environment.get("driver"), jetson)
        stack = who, cuda, served
        yield "cuda", versions.cuda_against_driver(*stack) or versions.ptx_against_driver(*stack)
    if cuda and tensorrt:
        yield "tensorrt", versions.tensorrt_against_cuda(tensorrt, cuda)
    if gpu:
        build, targets = say("setup.the-build"), parse_targets(environment.get("architectures", ""))
        yield "architectures", targets_against_gpu(build, targets, gpu)
        yield "architectures", desktop_code_on_jetson(build, targets, gpu, cuda)
        yield "cuda", versions.cuda_against_gpu(who, cuda, gpu)
        yield "tensorrt", versions.tensorrt_against_gpu(tensorrt, gpu)


def _source(findings: Sequence[Finding], name: str, value: str) -> Fact:
    facts = (finding for finding in findings if isinstance(finding, Fact))
    return next((fact for fact in facts if fact[:2] == (name, value)), Fact(name, value))


def _weigh(conflict: Conflict, causes: set[str], source: Fact) -> Iterator[Finding]:
    if conflict.cause in causes or (conflict.certain and causes & _LOOK_ALIKES.get(conflict.cause, set())):
        strong = conflict.certain and not source.weak
        suspect = Suspect(conflict.cause, "likely" if strong else "possible", conflict.text)
        yield Event("hint", conflict.text, (suspect,), source.file, source.line)
    elif conflict.certain and not source.weak:
        yield Note(say("setup.stated-conflict", conflict=conflict.text), source.file, source.line)


def _missing_precisions(
    gpu: Gpu, events: Sequence[Event], command: str, causes: set[str]
) -> Iterator[Finding]:
    lines = [(None, None, command), *_lines_of(events)]
    lowered = [(file, number, text.lower()) for file, number, text in lines]
    for precision, spellings in _MENTIONS.items():
        if precision in gpu.precisions:
            continue
        pattern = rf"(?<![a-z\d])(?:{'|'.join(spellings)})(?![a-z\d])"
        holders = (line for line in lowered if any(spelling in line[2] for spelling in spellings))
        mention = next((line for line in holders if re.search(pattern, line[2])), None)
        if mention is None:
            continue
        key, values = "setup.slow-precision", {"gpu": gpu.label, "precision": precision}
        if cause_ids.PRECISION_UNSUPPORTED in causes:
            yield Event("hint", say(key, **values), suspects(key, **values), *mention[:2])
        yield Note(say("setup.slow-precision-note", **values), *mention[:2])


def _lines_of(events: Sequence[Event]) -> Iterator[tuple[str | None, int | None, str]]:
    for event in events:
        yield event.file, event.line, event.text
        if event.role in (*FAILURES, "warning"):
            yield from ((event.file, line.number, line.text) for line in event.excerpt)
