"""The operating system, the container, the Jetson board, the toolkit and the tools."""

from __future__ import annotations

import os
import platform
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from trtdebug.catalog.versions import l4t_in
from trtdebug.probe.children import run_child
from trtdebug.probe.machine.survey import ALLOCATOR_VARIABLES, CAPABILITIES, Survey
from trtdebug.probe.tools import find_tool

TOOLS = (
    *("nvidia-smi", "nvcc", "compute-sanitizer", "cuda-memcheck", "cuda-gdb", "cuobjdump"),
    *("trtexec", "polygraphy", "nsys", "ncu", "tegrastats", "ninja"),
)
_VISIBLE = ("CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES")
VARIABLES = (*_VISIBLE, CAPABILITIES, *ALLOCATOR_VARIABLES)
TOOL_SECONDS = 3
_ROOT = Path("/")


def read_system(root: Path = _ROOT) -> Survey:
    """Read what the kernel and the files under `root` tell."""
    found = Survey()
    release = re.search(r'^PRETTY_NAME="?([^"\n]+)', text_of(root / "etc/os-release"), re.MULTILINE)
    name = release[1] if release else f"{platform.system()} {platform.release()}"
    record_system(found, "os", f"{name} {platform.machine()}")
    record_system(found, "kernel", text_of(root / "proc/sys/kernel/osrelease"))
    record_system(found, "container", _container(root))
    record_system(found, "module", text_of(root / "proc/driver/nvidia/version"))
    record_system(found, "model", text_of(root / "proc/device-tree/model"))
    record_system(found, "tegra", text_of(root / "etc/nv_tegra_release"))
    record_system(found, "memory", text_of(root / "proc/meminfo"))
    if (root / "sys/module/nouveau").exists():
        record_system(found, "nouveau", "loaded")
    for device in (root / "sys/bus/pci/devices").glob("*"):
        record_system(found, "pci", f"{text_of(device / 'vendor')} {text_of(device / 'class')}")
    record_system(found, "files", " ".join(map(str, root.glob("dev/nvidia*"))))
    with suppress(OSError):
        record_system(found, "shm", str(shutil.disk_usage(root / "dev/shm").total // 1024))
    for variable in VARIABLES:
        if variable in os.environ:
            record_system(found, "variable", f"{variable}={os.environ[variable]}")
    if sys.platform == "darwin":
        found.system["pci"] = "none"
    if found.jetson and (nvpmodel := find_tool("nvpmodel") or find_tool("/usr/sbin/nvpmodel")):
        record_system(found, "power", run_child([nvpmodel, "-q"], TOOL_SECONDS).output)
    return found


def record_system(found: Survey, key: str, text: str) -> None:
    """Note what a file or a command said. The shell collector sends the same keys and texts."""
    if not text:
        return
    if key in ("os", "container"):
        found.facts[key] = text
    elif key == "kernel" and "microsoft" in text.lower():
        found.facts["wsl"] = "WSL 2" if "standard" in text else "WSL 1"
    elif key == "module" and (version := re.search(r" (\d{3}\.\d+(?:\.\d+)?) ", text)):
        found.system["module"] = version[1]
    elif key == "model" and re.search(r"jetson|tegra|orin|xavier|thor|quill", text, re.IGNORECASE):
        found.facts["board"] = {"quill": "Jetson TX2"}.get(text, text)  # the TX2's name until JetPack 4.6
    elif key == "tegra" and (l4t := l4t_in(text)):
        found.facts["l4t"] = l4t
    elif key == "power" and (mode := re.search(r"Power Mode: *(\S+)", text)):
        found.facts["power_mode"] = mode[1]
    elif key == "nvcc" and (cuda := re.search(r"release (\d+\.\d+)", text)):
        found.facts["cuda"] = cuda[1]
    elif key == "pci" and found.system.get("pci") != "nvidia":
        found.system["pci"] = "nvidia" if text.startswith("0x10de 0x03") else "none"
    elif key == "variable" and (variable := text.partition("="))[0] in _VISIBLE:
        found.facts[variable[0].lower()] = re.sub(r"(GPU|MIG)-[\w-]+", r"\1-<uuid>", variable[2]) or '""'
    elif key == "variable" and (variable := text.partition("="))[0] in VARIABLES:
        found.variables[variable[0]] = variable[2]
    elif key == "files":
        found.system[key] = " ".join(re.findall(r"/(nvidia[\w-]+)(?: |$)", text))
    elif key == "memory":  # which a Jetson's GPU shares
        found.system |= dict(re.findall(r"(MemTotal|MemAvailable): +(\d{1,15})", text))
    elif key in ("nouveau", "shm"):
        found.system[key] = text


def read_tools() -> Survey:
    """Find the debugging tools, and ask nvcc for the toolkit's version."""
    found = Survey(tools={name: str(find_tool(name) or "") for name in TOOLS})
    if found.tools["nvcc"]:
        outcome = run_child([found.tools["nvcc"], "--version"], TOOL_SECONDS)
        record_system(found, "nvcc", outcome.output)
        if outcome.status != 0:
            found.failures["nvcc"] = outcome.trouble
    return found


def _container(root: Path) -> str:
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        return "Kubernetes"
    markers = {".dockerenv": "Docker", "run/.containerenv": "Podman", ".singularity.d": "Apptainer"}
    return next((name for marker, name in markers.items() if (root / marker).exists()), "")


def text_of(path: Path) -> str:
    """Return a small file's text, or nothing if it cannot be read."""
    with suppress(OSError):
        return path.read_text(errors="replace").strip("\0\n ")
    return ""
