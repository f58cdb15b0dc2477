"""Which versions of the driver, CUDA and TensorRT work with each other and with a GPU.

A rule that lacks a version, or meets one beyond its table, finds no conflict.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from trtdebug.catalog.findings import say, suspects
from trtdebug.catalog.gpus import Gpu, by_capability, span
from trtdebug.catalog.store import documents

Version = tuple[int, ...]

_FIRST_WITH_MINOR_COMPATIBILITY = 11
_NUMBERS_IN_A_BRANCH = 5  # on Windows, 616 and 617 belong to branch 615
FIRST_WITH_A_DRIVER_LOG = (12, 9)  # the CUDA whose driver knows CUDA_LOG_FILE


class Conflict(NamedTuple):
    """Two things that do not work together. `certain` is false where some programs still run."""

    cause: str
    text: str
    certain: bool


def conflict(key: str, **values: object) -> Conflict:
    """Return a finding of conflict.toml."""
    (suspect,) = suspects(key)
    return Conflict(suspect.cause, say(key, **values), suspect.confidence != "possible")


@lru_cache(maxsize=1024)
def parse_version(text: str | None) -> Version:
    """Return the first dotted number in the text; empty if there is none."""
    found = re.search(r"\d{1,9}(?:\.\d{1,9})*", text or "")
    return tuple(map(int, found[0].split("."))) if found else ()


def decode_cuda(number: int) -> tuple[int, int]:
    """Read a CUDA version as the driver gives it: 12040 is 12.4."""
    return divmod(number // 10, 100)


def dotted(version: Sequence[int]) -> str:
    """Write a version."""
    return ".".join(map(str, version))


def cuda_served_by(driver: Version) -> Version:
    """Return the newest CUDA that a desktop driver serves; empty for one outside the table."""
    branches = {row["driver"]: cuda for cuda, row in _table("cuda").items()}
    if not driver or not min(branches) <= driver[0] < max(branches) + _NUMBERS_IN_A_BRANCH:
        return ()
    return parse_version(branches[max(branch for branch in branches if branch <= driver[0])])


def served_cuda(stated: str | None, driver: str | None, jetson: bool) -> Version:
    """Return the newest CUDA that a driver serves: by its own word, else by its number."""
    # A Jetson's drivers are numbered apart.
    return parse_version(stated) or (() if jetson else cuda_served_by(parse_version(driver)))


def driver_for(cuda: Version) -> int | None:
    """Return the first driver branch that serves a CUDA release."""
    row = _table("cuda").get(dotted((*cuda, 0)[:2]))
    return row["driver"] if row else None


def cuda_for_ptx(ptx: Version) -> Version:
    """Return the oldest CUDA whose driver compiles this version of PTX."""
    for cuda, row in _table("cuda").items():
        if parse_version(row["ptx"]) == ptx:
            return parse_version(cuda)
    return (13, *ptx[1:]) if ptx[:1] == (9,) else ()  # PTX 9.N came with CUDA 13.N


def cuda_majors_for(tensorrt: Version) -> range:
    """Return the major versions of CUDA that a TensorRT release is built for; empty when unknown."""
    rows = [row for first, row in _table("tensorrt").items() if parse_version(first) <= tensorrt]
    if len(tensorrt) < 2 or not rows or not rows[-1]:
        return range(0)
    return range(rows[-1][0], rows[-1][1] + 1)


def l4t_in(text: str) -> str | None:
    """Return the L4T release that /etc/nv_tegra_release states, such as `36.4.3`."""
    found = re.search(r"R(\d{1,3}) \(release\), REVISION(?:: (\d{1,3}(?:\.\d{1,3})?))?", text)
    return ".".join(filter(None, found.groups())) if found else None


def jetpack_for(l4t: Version) -> str | None:
    """Return the JetPack that holds an L4T release, as exactly as it is known."""
    prefixes = (dotted(l4t[:length]) for length in (3, 2, 1))
    return next(filter(None, map(_table("jetpack").get, prefixes)), None)


def needs_driver(cuda: Version) -> str:
    """Word the driver that a CUDA release needs."""
    branch = driver_for(cuda)
    return say(
        "conflict.driver-from-branch" if branch else "conflict.driver", cuda=dotted(cuda[:2]), branch=branch
    )


def cuda_against_driver(who: str, cuda: Version, served: Version) -> Conflict | None:
    """Check something built with `cuda` against the newest CUDA that the driver serves."""
    if not cuda or not served:
        return None
    needed = (cuda[0], 0) if cuda[0] >= _FIRST_WITH_MINOR_COMPATIBILITY else cuda[:2]
    if (*served, 0)[:2] >= needed:
        return None
    return conflict("conflict.cuda-needs-driver", who=who, driver=needs_driver(needed), served=dotted(served))


def ptx_against_driver(who: str, cuda: Version, served: Version) -> Conflict | None:
    """Check a newer minor version of CUDA, whose machine code runs on the driver and whose PTX does not."""
    if len(cuda) < 2 or len(served) < 2 or cuda[0] != served[0] or cuda[1] <= served[1]:
        return None
    return conflict("conflict.ptx-needs-driver", who=who, driver=needs_driver(cuda), served=dotted(served))


def cuda_against_gpu(who: str, cuda: Version, gpu: Gpu) -> Conflict | None:
    """Check something built with `cuda` against a GPU."""
    if not cuda:
        return None
    if _after_last(cuda, gpu.cuda):
        return conflict("conflict.cuda-too-new", who=who, gpu=gpu, span=span(gpu.cuda))
    if _before_first(cuda, _oldest_relative(gpu).cuda):
        return conflict("conflict.cuda-too-old", who=who, gpu=gpu, span=span(gpu.cuda))
    return None


def tensorrt_against_gpu(tensorrt: Version, gpu: Gpu) -> Conflict | None:
    """Check a TensorRT release against a GPU."""
    too_old = _before_first(tensorrt, _oldest_relative(gpu).tensorrt)
    if not too_old and not _after_last(tensorrt, gpu.tensorrt):
        return None
    found = conflict(
        "conflict.tensorrt-lacks-gpu", tensorrt=dotted(tensorrt[:3]), gpu=gpu, span=span(gpu.tensorrt)
    )
    return found._replace(certain=too_old or (*tensorrt, 0) >= parse_version(gpu.refused))


def tensorrt_against_cuda(tensorrt: Version, cuda: Version) -> Conflict | None:
    """Check a TensorRT release against the CUDA beside it."""
    majors = cuda_majors_for(tensorrt)
    if not majors or not cuda or cuda[0] in majors:
        return None
    stated = {"tensorrt": dotted(tensorrt[:3]), "cuda": dotted(cuda[:2])}
    return conflict("conflict.tensorrt-for-other-cuda", majors=" or ".join(map(str, majors)), **stated)


def _oldest_relative(gpu: Gpu) -> Gpu:
    """A desktop GPU runs the code of the first of its major version."""
    return gpu if gpu.jetson else by_capability((gpu.compute_capability[0], 0)) or gpu


def _after_last(version: Version, supported: tuple[str, ...]) -> bool:
    return len(supported) > 1 and version[:2] > parse_version(supported[1])


def _before_first(version: Version, supported: tuple[str, ...]) -> bool:
    known = min(len(version), 2)
    return bool(supported) and version[:known] < parse_version(supported[0])[:known]


def _table(name: str) -> dict[str, Any]:
    table: dict[str, Any] = documents("hardware")["versions"][name]
    return table


def tensorrt_in_banner(line: str) -> Version:
    """Read trtexec's tag, in which v8503 is 8.5.3 and v100700 is 10.7.0."""
    if not (tag := re.search(r"\[TensorRT v(?:(\d)(\d)|(\d\d)(\d\d?))(\d\d)\]", line)):
        return ()
    return tuple(map(int, filter(None, tag.groups())))
