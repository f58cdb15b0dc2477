"""Which of our extras brings CUDA bindings that suit this machine."""

from __future__ import annotations

from collections.abc import Sequence

from trtdebug.catalog.gpus import Capability
from trtdebug.catalog.versions import dotted
from trtdebug.probe import driver
from trtdebug.probe.gpus import gpus

_OLDEST_GPU = {13: (7, 5), 12: (5, 0)}


def fitting_extra(driver_cuda: Sequence[int] | None, capabilities: Sequence[Capability]) -> str | None:
    """Return `cu13` or `cu12`, or None where there is no driver or it or the GPU is too old for both."""
    for major, oldest in _OLDEST_GPU.items():
        if driver_cuda and driver_cuda[0] >= major and all(found >= oldest for found in capabilities):
            return f"cu{major}"
    return None


def missing_bindings_message() -> str:
    """Say, in one line, what to install when CUDA's Python bindings or NVRTC are missing or do not fit."""
    served = driver.newest_cuda()
    if served is None:
        return "this needs an NVIDIA GPU and its driver, and no driver was found; run `trtdebug doctor`"
    extra = fitting_extra(served, _capabilities())
    driver_words = f"this driver serves CUDA {dotted(served)}"
    if extra is None:
        return f"this needs CUDA 12 or later on a Maxwell or newer GPU, and {driver_words}"
    return f"this needs CUDA's Python bindings; {driver_words}, so: pip install 'trtdebug[{extra}]'"


def _capabilities() -> list[Capability]:
    import pynvml

    try:
        return [pynvml.nvmlDeviceGetCudaComputeCapability(gpu) for gpu in gpus()]
    except pynvml.NVMLError:
        return []
