"""Does the driver work, and are its GPUs well?"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trtdebug import cause_ids
from trtdebug.catalog.codes import by_number
from trtdebug.catalog.findings import say
from trtdebug.catalog.gpus import clock_reasons
from trtdebug.diagnosis.rules.wording import fault, warning
from trtdebug.model import Event, Suspect
from trtdebug.model.measurements import Flag
from trtdebug.probe.machine.libraries import winners
from trtdebug.probe.machine.survey import (
    CAPABILITIES,
    NVML_LOST,
    NVML_MISMATCH,
    NVML_NO_PERMISSION,
    NVML_NOT_LOADED,
    Device,
    Survey,
)

_THROTTLES = ("power-cap", "slowdown", "driver-heat", "heat", "power-brake")
_LOW_MEMORY_SHARE = 0.1
_STUB, _NO_DEVICE, _BAD_DEVICE, _MISMATCH, _UNKNOWN = "34", "100", "101", "803", "999"


def throttle_names(reasons: Iterable[Flag]) -> str:
    """Word the reasons for a lower clock."""
    return ", ".join(say(f"machine.throttle-{reason}") for reason in reasons if reason in _THROTTLES)


def check_driver(found: Survey) -> Iterator[Event]:
    """Yield the reason why CUDA cannot start, if it cannot."""
    nvml, result = found.system.get("nvml_error"), found.launch.get("result")
    copy = winners(found.libraries).get("libcuda.so.1")
    if nvml == NVML_LOST:
        yield fault("machine.lost")
    elif nvml == NVML_MISMATCH or result == _MISMATCH:
        module = found.system.get("module")
        differ = module and copy and copy.version not in (module, "")
        sign = say("machine.mismatch-seen" if differ else "machine.mismatch-stated", module=module, copy=copy)
        yield (warning if result == "ok" else fault)("machine.mismatch", sign=sign)
    elif result == "ok":
        return
    elif result == _STUB:
        yield fault("machine.stub", path=copy.path if copy else say("machine.a-libcuda"))
    elif result in (_NO_DEVICE, _BAD_DEVICE) or "unloadable" in found.launch:
        yield _no_gpu(found)
    elif result == _UNKNOWN and _lacks_uvm(found):
        yield fault("machine.no-uvm")
    elif result:
        yield _failed_call(found.launch.get("call", say("machine.a-call")), result)
    elif "call" in found.launch:
        trouble = found.launch.get("trouble", say("machine.never-returned"))
        yield fault("machine.hang", call=found.launch["call"], trouble=trouble)
    elif nvml in (NVML_NOT_LOADED, NVML_NO_PERMISSION):
        yield _no_gpu(found)


def _no_gpu(found: Survey) -> Event:
    """Find the layer at which the GPU goes missing."""
    hidden, container = found.facts.get("cuda_visible_devices"), found.facts.get("container")
    no_library = "unloadable" in found.launch
    if hidden and not no_library and (found.devices or hidden in ('""', "-1")):
        return fault("machine.hidden", value=hidden)
    if found.system.get("nvml_error") == NVML_NO_PERMISSION:
        return fault("machine.denied")
    wsl = "wsl" in found.facts  # its PCI bus shows nothing of the GPU
    if wsl and not container:
        return fault("machine.wsl")
    pci = found.system.get("pci")
    present = found.devices or found.jetson or "module" in found.system or pci == "nvidia"
    if not present and not wsl and pci == "none":
        return fault("machine.no-card")
    if container and (left_out := _left_out(found, container)):
        return left_out
    return _no_driver(found) if present else fault("machine.none-found")


def _left_out(found: Survey, container: str) -> Event | None:
    """Find what the container's runtime did not pass in."""
    no_library = "unloadable" in found.launch
    if found.devices:
        asked = found.variables.get(CAPABILITIES, "")
        is_asked = {"compute", "all"} & {*asked.split(",")}
        if no_library and not is_asked:
            return fault("machine.no-compute", value=asked or say("machine.not-set"))
        return None
    if _has_file(found, "nvidiactl"):
        if found.system.get("nvml_error") == _UNKNOWN:
            return fault("machine.taken-away")
    # A runtime that has done its work may leave `void` behind, so this counts only without device files.
    elif (asked := found.facts.get("nvidia_visible_devices", "")) in ('""', "none", "void"):
        return fault("machine.not-asked", value=asked)
    missing = say("machine.no-library" if no_library else "machine.no-device")
    return fault("machine.container", container=container, missing=missing)


def _lacks_uvm(found: Survey) -> bool:
    return _has_file(found, "nvidiactl") and not _has_file(found, "nvidia-uvm") and not found.jetson


def _has_file(found: Survey, name: str) -> bool:
    return name in found.system.get("files", "").split()


def _no_driver(found: Survey) -> Event:
    """There is a GPU, and CUDA does not reach it."""
    if "nouveau" in found.system:
        return fault("machine.nouveau")
    if "unloadable" in found.launch:
        fix = "find-driver" if found.gpus or "module" in found.system else ""
        return fault("machine.unloadable", fix, error=found.launch["unloadable"])
    if found.jetson:
        return fault("machine.jetson-closed")
    return fault("machine.none-offered" if "module" in found.system or found.devices else "machine.no-module")


def _failed_call(call: str, result: str) -> Event:
    if not result.isdecimal():
        return fault("machine.wrong-answer")
    entry = by_number("driver", int(result))
    summary, why = say("machine.call-failed", call=call, result=result), say("machine.call-failed-why")
    if entry is None:
        return Event("error", summary, (Suspect(cause_ids.DRIVER_BROKEN, "possible", why),))
    # Our own program is sound, so the usual causes in a program's code do not apply.
    of_machine = (
        cause_ids.GPU_OUT_OF_MEMORY,
        cause_ids.HARDWARE_FAULT,
        cause_ids.FABRIC_MANAGER,
        cause_ids.NO_DEVICE_VISIBLE,
        cause_ids.DRIVER_BROKEN,
    )
    causes = [cause for cause in entry.causes if cause in of_machine] or [cause_ids.DRIVER_BROKEN]
    suspects = tuple(
        Suspect(cause, "possible" if rank else "likely", why) for rank, cause in enumerate(causes)
    )
    return Event("error", summary, suspects, codes=(entry.reading(entry.number),))


def check_device(index: int, device: Device) -> Iterator[Event]:
    """Yield what is wrong with a GPU's state."""
    signs = [say("machine.ecc-errors", count=device.ecc_errors)] if device.ecc_errors else []
    signs += [say(f"machine.repair-{device.needs_repair}")] if device.needs_repair else []
    if signs:
        yield fault("machine.faulty-memory", index=index, signs="; ".join(signs))
    # A busy GPU at its power cap is in good health, and some laptops report heat whenever they idle.
    harmful = [reason for reason in clock_reasons(device.throttles or 0) if reason != "power-cap"]
    if harmful and "idle" not in harmful:
        heat = say("machine.at-celsius", celsius=device.celsius) if device.celsius else ""
        # The bare flag is also raised while the clock changes, as it does for our own test kernel.
        key = "machine.maybe-slowed" if harmful == ["slowdown"] else "machine.slowed"
        yield warning(key, index=index, reasons=throttle_names(harmful), heat=heat)
    free, total = device.free_mib, device.total_mib
    if total and free is not None and free < _LOW_MEMORY_SHARE * total:
        held = say("machine.held-by" if device.holders else "machine.held", holders=", ".join(device.holders))
        yield warning("machine.low-memory", index=index, free=free, total=total, held=held)
