"""This machine's GPUs, as NVML knows them."""

from __future__ import annotations

from functools import cache
from typing import Any


@cache
def gpus() -> tuple[Any, ...]:
    """Return NVML's handle of each GPU."""
    import pynvml

    try:
        pynvml.nvmlInit()
        return tuple(map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount())))
    except pynvml.NVMLError:
        return ()
