"""A binary's device code against a GPU and its driver."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from trtdebug import cause_ids
from trtdebug.catalog.findings import say, table
from trtdebug.catalog.gpus import Capability, Gpu, all_gpus, span
from trtdebug.catalog.targets import Target, desktop_code_on_jetson, listed, targets_against_gpu
from trtdebug.catalog.versions import Version, cuda_for_ptx, dotted, needs_driver, parse_version
from trtdebug.diagnosis.rules.wording import fault, note, warning
from trtdebug.model import Event, Finding, Note, Table
from trtdebug.probe.binary.device_code import Binary, Image

_MOST_FILES_NAMED = 5


def judge_binary(binary: Binary, gpu: Gpu | None, served: Version) -> Iterator[Finding]:
    """`served` is empty when the driver is unknown."""
    cannot_start = bool(gpu and gpu.jetson and binary.is_for_a_pc)
    for finding in _device_code(binary.name, binary.files, gpu, served):
        if not (cannot_start and isinstance(finding, Event) and finding.role == "success"):
            yield finding
    if cannot_start:
        yield fault("binary.for-a-pc", name=binary.name)


def _device_code(
    name: str, files: Mapping[str, Sequence[Image]], gpu: Gpu | None, served: Version
) -> Iterator[Finding]:
    if not files:
        yield note("binary.no-kernel", name=name)
        return
    yield _contents(files, gpu, served)
    if gpu is None:
        yield note("binary.no-gpu")
        return
    findings = [finding for file, images in files.items() for finding in _judge(file, images, gpu, served)]
    troubles = [finding for finding in findings if isinstance(finding, Event)]
    # A wheel may hold a module for each architecture, and pick one as it runs.
    partly = any(_usable(images, gpu.compute_capability) for images in files.values())
    for event in troubles[:_MOST_FILES_NAMED]:
        is_optional = partly and event.suspects[0].cause == cause_ids.ARCH_MISMATCH
        yield event._replace(role="warning") if is_optional else event
    yield from (finding for finding in findings if isinstance(finding, Note))
    if not troubles:
        yield Event("success", say("binary.runs", name=name, gpu=gpu))
    if findings:
        yield table("binary.to-compile", gpu=gpu)


def _usable(images: Sequence[Image], capability: Capability) -> list[Image]:
    return [image for image in images if image.target.runs_on(capability)]


def _judge(file: str, images: Sequence[Image], gpu: Gpu, served: Version) -> Iterator[Finding]:
    about: dict[str, Any] = {"file": file, "gpu": gpu, "span": span(gpu.cuda)}
    if conflict := targets_against_gpu(say("binary.the-file"), {image.target for image in images}, gpu):
        yield fault("binary.no-code", conflict=conflict.text, **about)
        return
    usable = _usable(images, gpu.compute_capability)
    unsupported = [
        image for image in usable if image.target.is_unsupported_on(gpu.compute_capability, served)
    ]
    compiled = _kernels(image for image in usable if image not in unsupported)
    # Kernels built only for `a` and `f` targets are specialised on purpose.
    lacking = _kernels(image for image in images if not image.target.suffix) - compiled
    ptx = [image for image in usable if image.target.ptx]
    if ptx and (lacking or not compiled):
        yield _from_ptx(file, ptx, gpu, served, "binary.some-from-ptx" if compiled else "binary.from-ptx")
        lacking = _without_ptx(lacking, images, gpu.compute_capability)
    at_risk = [image.target for image in unsupported if image.kernels & lacking]
    if conflict := desktop_code_on_jetson(say("binary.the-file"), set(at_risk), gpu, served):
        yield warning("binary.desktop-code", conflict=conflict.text, **about)
        compiled, lacking = compiled | _kernels(unsupported), lacking - _kernels(unsupported)
    if lacking:
        kernels = say(
            "binary.uncounted" if ptx else "binary.counted", count=len(lacking), total=len(lacking | compiled)
        )
        example = min(lacking, key=lambda kernel: (len(kernel), kernel))
        yield warning("binary.kernels-lacking", kernels=kernels, example=example, **about)


def _kernels(images: Iterable[Image]) -> frozenset[str]:
    return frozenset[str]().union(*(image.kernels for image in images))


def _from_ptx(file: str, ptx: Sequence[Image], gpu: Gpu, served: Version, key: str) -> Finding:
    version = max(image.ptx_version for image in ptx)
    cuda = cuda_for_ptx(version)
    driver = say("binary.jetpack", cuda=dotted(cuda)) if gpu.jetson else needs_driver(cuda)
    needs = {"file": file, "ptx": dotted(version), "driver": driver if cuda else say("binary.unknown-driver")}
    last_jetpack = parse_version(gpu.cuda[1]) if gpu.jetson and len(gpu.cuda) > 1 else ()
    if cuda and (newest := served or last_jetpack) and newest < cuda:
        return fault("binary.ptx-too-new", gpu=gpu, span=span(gpu.cuda), newest=dotted(newest), **needs)
    return note(key, target=max(image.target for image in ptx), **needs)


def _without_ptx(lacking: frozenset[str], images: Sequence[Image], capability: Capability) -> frozenset[str]:
    """Take out the kernels that PTX covers. It has those of the machine code beside it, if there is any."""
    for at, image in enumerate(images):
        if image.target.ptx and image.target.runs_on(capability):
            beside = images[max(at - 1, 0) : at + 2]
            twins = [one for one in beside if one.target == image.target._replace(ptx=False)]
            lacking = lacking - _kernels(twins) if twins else frozenset()
    return lacking


def _contents(files: Mapping[str, Sequence[Image]], gpu: Gpu | None, served: Version) -> Table:
    if len(files) > 1:
        targets = {file: {image.target for image in images} for file, images in files.items()}
        return table("binary.files", ((file, listed(found)) for file, found in targets.items()))
    (images,) = files.values()
    rows = (
        (
            str(target),
            say("binary.ptx" if target.ptx else "binary.machine-code"),
            str(count),
            _reach(target, gpu, served),
        )
        for target, count in sorted(Counter(image.target for image in images).items())
    )
    return table("binary.targets", rows, sm=f" sm_{gpu.sm}" if gpu else "")


def _reach(target: Target, gpu: Gpu | None, served: Version) -> str:
    if gpu and target.is_unsupported_on(gpu.compute_capability, served):
        return say("binary.some-jetpacks")
    if gpu:
        return say("binary.yes" if target.runs_on(gpu.compute_capability) else "binary.no")
    if target.ptx and not target.suffix:
        return span((dotted(target.capability),))
    known = {one.compute_capability for one in all_gpus()} | {target.capability}
    return ", ".join(dotted(capability) for capability in sorted(known) if target.runs_on(capability))
