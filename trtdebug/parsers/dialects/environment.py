"""Versions and the GPU, from banners, paths, nvidia-smi and issue forms."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from trtdebug.catalog.versions import dotted, l4t_in, tensorrt_in_banner
from trtdebug.logs.literals import Finder
from trtdebug.logs.passage import Passage
from trtdebug.model import Fact, Finding
from trtdebug.parsers.base import Parser

_IS = r"(?: \([^()]{0,40}\))?[*_\s]{0,64}[:=][*_`\s]{0,24}"
_VERSION = r"(?:[A-Za-z-]{0,9} ?)(\d{1,4}(?:\.\d{1,4}){0,3})(?![\w.]*\d)"
_DRIVER = r"[A-Za-z-]{0,9} ?(\d{3}(?:\.\d{1,3}){0,2})\b"
_NAME = r"([A-Za-z0-9][^,;|*`\[]{0,60})"
_GPU_NAME = (
    r"((?:NVIDIA|GeForce|Tesla|Quadro|TITAN|Orin|Xavier|Tegra|GRID|RTX|[AHLBTV]\d{1,3})[\w .-]{0,50}?)"
)


class _Rule(NamedTuple):
    name: str
    triggers: tuple[str, ...]
    pattern: str  # its one group is the value
    weak: bool = False


def _stated(name: str, *labels: str, value: str = _VERSION) -> _Rule:
    """A field of a form or a banner, such as `CUDA Version: 12.4`."""
    return _Rule(name, labels, rf"(?i)\b(?:{'|'.join(labels)})(?: \+ version)?{_IS}{value}")


def _inferred(name: str, pattern: str, *triggers: str) -> _Rule:
    return _Rule(name, triggers, pattern, weak=True)


_DOTTED = r"(\d+(?:\.\d+){0,3})"
_TENSORRT_PACKAGE = r"(?i)TensorRT-(?!99\.)(\d\d?\.[\d.]*\d)"  # nvidia-tensorrt 99 only installs the real one
_RULES = (
    _stated("tensorrt", "tensorrt version"),
    _stated("tensorrt", "trt version")._replace(triggers=("trt version:",)),  # plugins' names end in _TRT
    _stated("cuda", "cuda version", "cuda runtime version", "cuda used to build pytorch"),
    _stated("cudnn", "cudnn version"),
    _stated("driver", "driver version", "kmd version", value=_DRIVER),
    _stated("driver_cuda", "cuda umd version"),
    _stated("gpu", "nvidia gpu", "gpu type", "gpu model", "gpu name", value=_NAME),
    _stated("gpu", "selected device", "hardware platform", value=_NAME),
    _stated("compute_capability", "compute capability", "minor version number", value=r"(\d{1,2}\.\d)\b"),
    _stated("os", "operating system", value=_NAME),
    _stated("python", "python version"),
    _stated("pytorch", "pytorch version"),
    _stated("tensorflow", "tensorflow version"),
    _stated("jetpack", "jetpack version"),
    _Rule("cuda", ("/ runtime version",), r"Runtime Version\s+[\d.]+ / (\d+\.\d+)"),
    _Rule("driver_cuda", ("/ runtime version",), r"Runtime Version\s+([1-9]\d*\.\d+) /"),
    _Rule("cudnn", ("cuda-version:",), rf"cuDNN: {_DOTTED}"),
    _Rule("nccl", ("nccl version",), rf"NCCL version {_DOTTED}"),
    _inferred("tensorrt", r"(?:with|[Uu]sing) TensorRT (\d+\.[\d.]*\d)", "with tensorrt ", "using tensorrt "),
    _inferred("tensorrt", _TENSORRT_PACKAGE, *(f"tensorrt-{digit}" for digit in "123456789")),
    _inferred("tensorrt", rf"/libnvinfer\.so\.{_DOTTED}", "/libnvinfer.so."),
    _inferred("tensorrt_rtx", rf"libtensorrt_rtx\.so\.{_DOTTED}", "libtensorrt_rtx.so."),
    _inferred("cuda", r"/cuda-(\d\d?\.\d)\b", "/cuda-1", "/cuda-7", "/cuda-8", "/cuda-9"),
    _inferred("cuda", r"(?i)(?:cuda|samples)\\v(\d\d?\.\d)\b", "cuda\\v", "samples\\v"),
    _inferred("cuda", r"/libcudart\.so\.(\d+(?:\.\d)?)", "/libcudart.so."),
    _inferred("cuda", rf"NCCL version [\d.]+\+cuda{_DOTTED}", "nccl version"),
    _inferred("cuda", rf"tools, release {_DOTTED}", "compilation tools, release"),
    _inferred("cudnn", rf"(?:is linked against|loaded) cuDNN {_DOTTED}", "against cudnn", "but loaded cudnn"),
    _inferred("driver", rf"Kernel Module(?: for \w+)?\s+{_DOTTED}", "nvrm: loading", "nvrm version:"),
    _Rule("kernel_module", ("nvrm version:",), r"NVRM version: NVIDIA UNIX (Open) Kernel"),
    _inferred("driver", rf"kernel reported version is: {_DOTTED}", "kernel reported version"),
    _inferred("gpu", rf"(?:Device|GPU) 0: \"?{_GPU_NAME}(?:\"|,| \(| with |$)", "device 0:", "gpu 0:"),
    _inferred("gpu", rf"(?:name|GPU): {_GPU_NAME}(?:,|$)", "pci bus id", "compute_capability ="),
    _inferred("gpu", rf"{_GPU_NAME} with CUDA capability", "with cuda capability"),
    _inferred("gpu", rf"Product Name +: {_GPU_NAME}\s*$", "product name  "),
    _inferred("gpu", rf"CUDA:0 \({_GPU_NAME},", "cuda:0 ("),
    _inferred("gpu", rf"Device: cuda:0 {_GPU_NAME} : ", "device: cuda:0 "),
    _inferred("compute_capability", r"Device 0:.{0,80} compute capability (\d\d?\.\d)\b", "device 0:"),
    _inferred("engine", r"([\w./\\-]{1,300}\.(?:engine|plan|trt))\b", "engine from file", "file located at"),
    _inferred("onnx", r"Input filename:\s+(\S+\.onnx)", "input filename:"),
)
_RULES_BY_TRIGGER = [(trigger, rule) for rule in _RULES for trigger in rule.triggers]
_SMI_ROW = rf"\|\s+\d+\s+{_GPU_NAME}\s+(?:On|Off|WDDM|TCC)\s+\|"


class EnvironmentParser(Parser):
    line_triggers = (
        *(trigger for trigger, _ in _RULES_BY_TRIGGER),
        "[tensorrt v",
        "(release), revision",
        "-gencode",
        "cuda capabilities sm_",
    )

    @staticmethod
    def needs_context(line: str) -> bool:
        lowered = line.lower()
        return "nvidia-smi " in lowered or lowered.lstrip().startswith("cuda version  ")

    def read_line(self, passage: Passage, index: int) -> Iterable[Finding]:
        line = passage.lines[index]
        for which in sorted(which for _, which in _finder().find(line.encode(errors="replace"))):
            _, rule = _RULES_BY_TRIGGER[which]
            if match := re.search(rule.pattern, line):
                name = "driver_cuda" if rule.name == "cuda" and _is_from_smi(passage, index) else rule.name
                yield Fact(name, match[1].strip(), weak=rule.weak)
        if "nvidia-smi " in line.lower():
            rows = (re.match(_SMI_ROW, row) for row in passage.lines[index : index + 12])
            yield from (Fact("gpu", row[1], weak=True) for row in rows if row)
        yield from _encoded(line)


@cache
def _finder() -> Finder:
    """A compiler's command may be thousands of characters long, too many to search once for each rule."""
    return Finder([trigger for trigger, _ in _RULES_BY_TRIGGER], once=len(_RULES_BY_TRIGGER))


def _is_from_smi(passage: Passage, index: int) -> bool:
    """nvidia-smi shows the newest CUDA that the driver serves, not one that is installed."""
    line = passage.lines[index].lower()
    if "nvidia-smi " in line or "umd version" in line:
        return True
    # `-q` and `--version` put it under the driver's version, with the colons lined up.
    pair = "\n".join(passage.lines[max(index - 1, 0) : index + 1])
    return bool(re.match(r"(?i) *driver version {2,}:.*\n *cuda version {2,}:", pair))


def _encoded(line: str) -> Iterator[Fact]:
    """Read the facts that are not written as they are meant."""
    if "[TensorRT v" in line and (version := tensorrt_in_banner(line)):
        yield Fact("tensorrt", dotted(version))
    if "(release)" in line and (l4t := l4t_in(line)):
        yield Fact("l4t", l4t)
    if "-gencode" in line or "CUDA capabilities" in line:
        targets = re.findall(r"(?:code=\W{0,3}|[ ,])((?:sm|compute)_\d{2,3}[af]?)\b", line)
        if targets:
            yield Fact("architectures", " ".join(dict.fromkeys(targets)))
    if " sm_" in line and (capability := re.search(r"with CUDA capability sm_(\d{1,2})(\d)\b", line)):
        yield Fact("compute_capability", f"{capability[1]}.{capability[2]}")
