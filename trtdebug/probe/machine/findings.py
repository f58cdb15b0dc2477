"""A survey's facts, for a report's environment."""

from __future__ import annotations

from collections.abc import Iterator

from trtdebug.catalog.versions import dotted, jetpack_for, parse_version
from trtdebug.model import Fact
from trtdebug.probe.machine.collecting import survey_machine
from trtdebug.probe.machine.libraries import tensorrt_version, version_of
from trtdebug.probe.machine.survey import Survey

_LIBRARY_FACTS = {"cudnn": "cudnn", "cublas": "cublas", "nccl": "nccl", "tensorrt_rtx": "tensorrt_rtx"}
# Installed, which is not to say that the program used them: what its log states wins.
_ONLY_INSTALLED = (
    "cuda",
    "cudnn",
    "cublas",
    "nccl",
    "tensorrt",
    "tensorrt_rtx",
    "pytorch",
    "tensorflow",
    "python",
)


def machine_findings() -> list[Fact]:
    """Return quick facts about this machine. Launches nothing on the GPU, and never raises."""
    return [
        fact._replace(weak=fact.name in _ONLY_INSTALLED) for fact in facts_of(survey_machine(launch=False))
    ]


def facts_of(found: Survey) -> Iterator[Fact]:
    """Yield what NVIDIA's issue form asks for."""
    facts = {name: version_of(found, library) for name, library in _LIBRARY_FACTS.items()}
    facts["tensorrt"] = tensorrt_version(found)
    facts["cuda"] = next(
        (build.cuda for build in found.frameworks if build.cuda), version_of(found, "cudart")
    )
    facts["driver"] = "" if found.jetson else found.system.get("module", "")
    facts["jetpack"] = jetpack_for(parse_version(found.facts.get("l4t"))) or ""
    for build in found.frameworks:
        if build.name in ("PyTorch", "TensorFlow"):
            facts[build.name.lower()] = build.version
    if found.gpus:
        launched = (device for device in found.gpus if device.name == found.launch.get("name"))
        device = next(launched, found.gpus[0])
        facts["gpu"], facts["compute_capability"] = device.name, found.capability_of(device)
        if "name" not in found.launch and len({one.capability for one in found.gpus}) > 1:
            # Nothing tells which of them a program gets.
            facts["gpu"] = ", ".join(dict.fromkeys(one.name for one in found.gpus))
            facts["compute_capability"] = ""
    facts |= found.facts
    if found.gpus:
        facts["driver_cuda"] = dotted(found.served)
    return (Fact(name, value) for name, value in facts.items() if value)
