"""Facts to one picture of the machine, and the commands that collect what is missing from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from trtdebug.catalog.findings import say
from trtdebug.catalog.gpus import Gpu, find_gpu, identify
from trtdebug.catalog.signs import signs
from trtdebug.catalog.versions import cuda_served_by, driver_for, parse_version
from trtdebug.model import Event, Fact, Finding, Incident, Note, Step

ESSENTIAL = ("tensorrt", "cuda", "gpu", "driver")
# Facts that help to word a fix, but do not describe the machine.
INCIDENTAL = (
    "command",
    "engine",
    "onnx",
    "host",
    "address_range",
    "kernel_module",
    "needed",
    "installed",
    "journal",
    "bug_report",
)

_COMMANDS = {
    "tensorrt": "python3 -c 'import tensorrt; print(tensorrt.__version__)'",
    "cuda": "nvcc --version",
    "gpu": "nvidia-smi",
    "jetson": "cat /etc/nv_tegra_release",
    "all": "trtdebug doctor",
    "all-by-script": "trtdebug doctor --script | ssh YOUR_JETSON sh | trtdebug diagnose",
    "output": "trtdebug run -- YOUR_COMMAND",
    "timing": "trtexec --onnx=YOUR_MODEL.onnx > NEW.log 2>&1",
}
_XAVIER = (7, 2)  # the newest board whose last JetPack has a Python that is too old
_MOST_EVENTS_SEEN = 50
_CONTAINER_TAGS = range(17, 40)  # NGC names its images by year and month


def questioned(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yield the findings, with a note in place of each stated version that cannot be right."""
    for finding in findings:
        if isinstance(finding, Fact) and finding.line and (meant := _meant(finding)):
            yield Note(say(f"setup.is-a-{meant}", value=finding.value), finding.file)
            yield finding._replace(name=meant, weak=True)
        else:
            yield finding


def _meant(fact: Fact) -> str:
    """Return what the number really is, if it was written into the wrong field."""
    version = parse_version(fact.value)
    if fact.name == "cuda" and cuda_served_by(version):
        return "driver"
    if (
        fact.name == "cuda"
        and version < (10,)
        and not driver_for(version)
        and version[1:] > (5,)
        and find_gpu(fact.value)
    ):
        return "compute_capability"
    if fact.name == "tensorrt" and len(version) == 2 and version[0] in _CONTAINER_TAGS:
        return "container"
    return ""


def resolve(facts: Iterable[Fact]) -> dict[str, str]:
    """Return one value a fact: the first that is stated, else inferred from a log, else only installed."""
    values: dict[str, str] = {}
    for fact in sorted(facts, key=lambda fact: (fact.weak, fact.weak and fact.file is None)):
        known = values.get(fact.name)
        if known is None or fact.value.startswith(f"{known}."):
            values[fact.name] = fact.value
        elif fact.name in ("architectures", "application"):
            values[fact.name] = " ".join(dict.fromkeys(f"{known} {fact.value}".split()))
        elif fact.name == "gpu" and not find_gpu(known) and find_gpu(fact.value):
            values[fact.name] = fact.value
    return values


def gpu_of(values: Mapping[str, str]) -> Gpu | None:
    """Return the GPU that the facts name."""
    return identify(values.get("gpu"), values.get("compute_capability"))


def missing(values: Mapping[str, str], found: Sequence[Incident], events: Sequence[Event]) -> tuple[str, ...]:
    """Return the essential facts that are not known, and that bear on the log."""
    if found and found[0].verdict == "fault" and found[0].root.role == "stray":  # no GPU had a part in it
        return ()
    idle = [] if _is_about_tensorrt(values, events) and "tensorrt_rtx" not in values else ["tensorrt"]
    return tuple(name for name in ESSENTIAL if name not in (*values, *idle))


def _is_about_tensorrt(values: Mapping[str, str], events: Sequence[Event]) -> bool:
    texts = (line.text for event in events[-_MOST_EVENTS_SEEN:] for line in event.excerpt)
    said = "\n".join((*texts, values.get("command", ""), values.get("engine", ""))).lower()
    return "tensorrt" in values or any(map(said.__contains__, signs()["tensorrt"].phrases))


def how_to_collect(names: Iterable[str], gpu: Gpu | None) -> tuple[Step, ...]:
    """Return the commands that print these facts."""
    has_the_driver = "jetson" if gpu and gpu.jetson else "gpu"
    wanted = dict.fromkeys(has_the_driver if name == "driver" else name for name in names)
    is_old_jetson = gpu and gpu.jetson and gpu.compute_capability <= _XAVIER
    return _steps("all-by-script" if is_old_jetson else "all", *wanted) if wanted else ()


def more_evidence(values: Mapping[str, str], events: Sequence[Event]) -> tuple[Step, ...]:
    """Return the commands that give a better log."""
    return _steps("output", "timing") if _is_about_tensorrt(values, events) else _steps("output")


@cache
def _steps(*names: str) -> tuple[Step, ...]:
    return tuple(Step(say(f"setup.{name}"), _COMMANDS[name]) for name in names)
