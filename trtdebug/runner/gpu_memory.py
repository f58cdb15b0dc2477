"""Who holds the GPUs' memory, as NVML tells it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import psutil

from trtdebug.observations import OtherProcess
from trtdebug.probe.gpus import gpus


def held_by(pids: set[int]) -> int:
    """Return the bytes that these processes hold, on all GPUs."""
    import pynvml

    total = 0
    for gpu in gpus():
        with suppress(pynvml.NVMLError):
            users = pynvml.nvmlDeviceGetComputeRunningProcesses(gpu)
            total += sum(user.usedGpuMemory or 0 for user in users if user.pid in pids)
    return total


def gpu_users(uuid: str) -> Iterator[OtherProcess]:
    """Yield a GPU's processes. In a container NVML also gives the host's numbers, which mean nothing here."""
    import pynvml

    for gpu in gpus():
        with suppress(pynvml.NVMLError):
            if pynvml.nvmlDeviceGetUUID(gpu).replace("-", "").endswith(uuid):
                for user in pynvml.nvmlDeviceGetComputeRunningProcesses(gpu):
                    with suppress(psutil.Error):
                        yield OtherProcess(user.pid, psutil.Process(user.pid).name(), user.usedGpuMemory or 0)


def free_gpu_bytes() -> int | None:
    """Return the free memory of the fullest GPU, where NVML tells it."""
    import pynvml

    with suppress(pynvml.NVMLError):
        return min((int(pynvml.nvmlDeviceGetMemoryInfo(gpu).free) for gpu in gpus()), default=None)
    return None
