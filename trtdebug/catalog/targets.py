"""Which compiled code runs on which GPU."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from trtdebug.catalog.findings import say
from trtdebug.catalog.gpus import Capability, Gpu
from trtdebug.catalog.versions import Conflict, Version, conflict, dotted

# Thor was 10.1 until CUDA 13.
_TEGRA = frozenset(((3, 2), (5, 3), (6, 2), (7, 2), (8, 7), (10, 1), (11, 0)))
# Unlike the Jetsons before it, Orin can load desktop code of its major version. NVIDIA supports that
# from CUDA 13.2; with CUDA 12, some programs run and others find no kernel image.
_ORIN = (8, 7)
_FIRST_CUDA_WITH_ORIN_AS_A_SERVER = (13, 2)


class Target(NamedTuple):
    """Machine code (`sm_86`) or PTX (`compute_86`). The suffix `a` ties it to one GPU, `f` to a family."""

    ptx: bool
    capability: Capability
    suffix: str = ""

    def __str__(self) -> str:
        return "{}_{}{}{}".format("compute" if self.ptx else "sm", *self.capability, self.suffix)

    def runs_on(self, capability: Capability) -> bool:
        """Say whether a GPU of this compute capability can load the code."""
        if capability == self.capability:
            return True
        if self.suffix == "a" or capability < self.capability:
            return False
        if self.ptx and not self.suffix:
            return True
        apart = self.capability in _TEGRA or (capability in _TEGRA and capability != _ORIN)
        return capability[0] == self.capability[0] and not apart

    def is_unsupported_on(self, capability: Capability, cuda: Version) -> bool:
        """Say whether this is desktop code that an Orin may refuse. `cuda` is empty when unknown."""
        borrowed = capability == _ORIN != self.capability and not self.ptx and self.runs_on(capability)
        return borrowed and cuda < _FIRST_CUDA_WITH_ORIN_AS_A_SERVER


def parse_targets(text: str) -> list[Target]:
    """Read a list such as `sm_50 sm_90a compute_90`."""
    found = re.findall(r"\b(sm|compute)_(\d\d?)(\d)([af]?)\b", text)
    return sorted({Target(kind != "sm", (int(major), int(minor)), end) for kind, major, minor, end in found})


def listed(targets: Iterable[Target]) -> str:
    """Write targets as a list."""
    return ", ".join(map(str, sorted(targets)))


def targets_against_gpu(who: str, targets: Iterable[Target], gpu: Gpu) -> Conflict | None:
    """Check the targets that something was compiled for, and say why the near ones do not serve."""
    targets = sorted(targets)
    capability = gpu.compute_capability
    if not targets or any(target.runs_on(capability) for target in targets):
        return None
    older = [target for target in targets if target.capability < capability]
    near = [target for target in older if target.capability[0] == capability[0] and not target.suffix]
    reasons = []
    if near:
        reasons.append("conflict.desktop-on-old-jetson" if gpu.jetson else "conflict.jetson-on-desktop")
    if any(target.suffix for target in older):
        reasons.append("conflict.tied-target")
    if older and not any(target.ptx for target in targets):
        reasons.append("conflict.no-ptx")
    clauses = "".join(say(reason, near=" and ".join(map(str, near)), gpu=gpu) for reason in reasons)
    return conflict("conflict.no-code", who=who, gpu=gpu, targets=listed(targets), clauses=clauses)


def desktop_code_on_jetson(who: str, targets: Iterable[Target], gpu: Gpu, cuda: Version) -> Conflict | None:
    """Check something whose only machine code for an Orin is a desktop GPU's."""
    usable = [target for target in targets if not target.ptx and target.runs_on(gpu.compute_capability)]
    if not usable or not all(target.is_unsupported_on(gpu.compute_capability, cuda) for target in usable):
        return None
    since = dotted(_FIRST_CUDA_WITH_ORIN_AS_A_SERVER)
    return conflict("conflict.desktop-code", who=who, gpu=gpu, targets=listed(usable), since=since)
