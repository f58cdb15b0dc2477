"""A Python environment's GPU packages, read from their files. None of them is imported."""

from __future__ import annotations

import json
import mmap
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from trtdebug.catalog.versions import dotted
from trtdebug.errors import InputError
from trtdebug.probe.children import run_child
from trtdebug.probe.machine.host import text_of
from trtdebug.probe.machine.libraries import name_of, version_in
from trtdebug.probe.machine.survey import Framework, Library, Survey

PYTHON_SECONDS = 5
# -c puts the working folder on the path, where a json.py would be run.
WITHOUT_WORKING_FOLDER = "import sys; sys.path = [p for p in sys.path if p]; "
_ASK = WITHOUT_WORKING_FOLDER + "import json; print(json.dumps([list(sys.version_info[:3]), sys.path]))"
# uv and pipx give a tool an environment that holds none of the user's packages.
_TOOL_RECEIPTS = ("uv-receipt.toml", "pipx_metadata.json")
_WANTED = (
    r"nvidia-|tensorrt|cuda-|cupy|jax-cuda|onnxruntime|torch-tensorrt"
    r"|(pycuda|torch|torchvision|tensorflow(-[cg]pu)?|jax|jaxlib|onnx|triton|polygraphy|numba|numba-cuda)$"
)


def choose_python(given: str | None) -> str:
    """Return the interpreter that was named, else the active environment's, else our own or the PATH's."""
    for place in [given] if given else filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))):
        place = os.path.expanduser(place)
        folders = os.pathsep.join(os.path.join(place, folder) for folder in ("bin", "Scripts", ""))
        found = shutil.which("python", path=folders) if os.path.isdir(place) else shutil.which(place)
        if found:
            return found
    if given:
        raise InputError(f"{given} is neither a Python interpreter nor an environment that holds one")
    is_alone = any(Path(sys.prefix, receipt).exists() for receipt in _TOOL_RECEIPTS)
    return (is_alone and (shutil.which("python3") or shutil.which("python"))) or sys.executable


def read_python(python: str) -> Survey:
    """Find the packages that `python` would import, with their libraries and builds."""
    outcome = run_child([python, "-c", _ASK], PYTHON_SECONDS)
    if outcome.status != 0 or not re.search(r"^\[\[\d", outcome.output, re.MULTILINE):
        reason = outcome.trouble if outcome.status != 0 else "it is no Python"
        return Survey(failures={"Python": f"{python} did not list its packages: {reason}"})
    version, folders = json.loads(outcome.output.splitlines()[-1])
    found = Survey(facts={"python": dotted(version)}, system={"python": python})
    for folder in map(Path, filter(os.path.isdir, folders)):
        for entry in sorted(os.listdir(folder)):
            if name := record_package(found, entry):
                found.libraries += _libraries(folder / entry, name, found.packages[name])
                found.frameworks += _framework(folder, name, found.packages[name])
    return found


def record_package(found: Survey, entry: str) -> str | None:
    """Note a folder such as `torch-2.4.0.dist-info`; return its name if it is new and of interest."""
    parts = re.fullmatch(r"([\w.]+)-(\d[^-]*?)(?:-py[\d.]+)?\.(?:dist|egg)-info", entry)
    name = parts[1].lower().replace("_", "-") if parts else ""
    if not parts or not re.match(_WANTED, name) or name in found.packages:
        return None
    found.packages[name] = parts[2]
    return name


def cuda_major(name: str, version: str) -> int | None:
    """Return the major version of CUDA that a wheel belongs to, if its name or version tells."""
    if suffix := re.search(r"-cu(?:da)?(1\d)", name) or re.search(r"\+cu(1\d)\d", version):
        return int(suffix[1])
    # From CUDA 13 on, the toolkit's own wheels have no suffix.
    unsuffixed = (
        "nvidia-cuda-runtime",
        "nvidia-cublas",
        "nvidia-cuda-nvrtc",
        "nvidia-nvjitlink",
        "cuda-bindings",
    )
    major = re.match(r"1\d(?=\.)", version)
    return int(major[0]) if major and name in unsuffixed else None


def _libraries(metadata: Path, package: str, version: str) -> Iterator[Library]:
    for file in re.findall(r"^([^,\n]*(?:\.so\.[\d.]+|\.dll)),", text_of(metadata / "RECORD"), re.MULTILINE):
        path = metadata.parent / file
        if name_of(path.name) and path.exists():
            own = package.startswith(("nvidia-", "tensorrt-"))  # others only bundle it
            yield Library(
                path.name, version if own else version_in(path.name), str(path), package, wheel=True
            )


def _framework(site: Path, name: str, version: str) -> Iterator[Framework]:
    if name == "torch":
        build = text_of(site / "torch/version.py")
        cuda = _first(r"^cuda\b.*= *['\"]([\d.]+)", build)
        yield Framework("PyTorch", version, cuda, _torch_architectures(site), bool(build) and not cuda)
    elif name in ("tensorflow", "tensorflow-gpu", "tensorflow-cpu"):
        build = text_of(site / "tensorflow/python/platform/build_info.py")
        cuda = _first(r"cuda_version'(?:, |: )'(\d+\.\d+)", build)
        # Bazel's compute_80 stands for machine code and PTX both.
        targets = [f"sm_{sm} {kind}_{sm}" for kind, sm in re.findall(r"'(sm|compute)_(\d+a?)'", build)]
        cpu_only = bool(re.search(r"is_cuda_build'(?:, |: )False", build))
        yield Framework("TensorFlow", version, cuda, " ".join(targets), cpu_only)
    elif name == "onnxruntime-gpu":
        build = text_of(site / "onnxruntime/capi/build_and_package_info.py")
        yield Framework("ONNX Runtime", version, _first(r"cuda_version = '([\d.]+)", build))
    elif named := re.fullmatch(r"(cupy|jax)-cuda(1\d)(?:x|-plugin)", name):
        yield Framework({"cupy": "CuPy", "jax": "JAX"}[named[1]], version, named[2])


def _torch_architectures(site: Path) -> str:
    """Find the string that `torch.cuda.get_arch_list` splits."""
    for name in ("libtorch_python.so", "torch_python.dll"):
        with (
            suppress(OSError, ValueError),
            open(site / "torch/lib" / name, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if found := re.search(rb"\0(sm_\d+[af]?(?: (?:sm|compute)_\d+[af]?)*)\0", content):
                return found[1].decode()
    return ""


def _first(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else ""
