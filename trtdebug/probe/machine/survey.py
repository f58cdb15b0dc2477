"""What is known of a machine, whether our probes or the shell collector found it out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from trtdebug.catalog.gpus import Gpu, identify
from trtdebug.catalog.versions import Version, served_cuda
from trtdebug.observations import Probed

# Values of `Survey.system["nvml_error"]`.
NVML_NO_PERMISSION, NVML_NOT_LOADED, NVML_LOST, NVML_MISMATCH = "4", "9", "15", "18"
# Keys of `Survey.tools` and `Survey.variables`.
C_COMPILER, PYTHON_HEADER = "a C compiler", "Python.h"
ALLOCATOR_VARIABLES = ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF")
CAPABILITIES = "NVIDIA_DRIVER_CAPABILITIES"


class Device(NamedTuple):
    """A GPU and its state. What the driver would not tell is empty or None."""

    name: str
    capability: str = ""
    total_mib: int | None = None
    free_mib: int | None = None
    holders: tuple[str, ...] = ()
    throttles: int | None = None  # NVML's mask of reasons
    celsius: int | None = None
    ecc: str = ""
    ecc_errors: int | None = None  # uncorrected, since the driver was loaded
    needs_repair: str = ""

    @property
    def model(self) -> Gpu | None:
        """Its entry in the GPU table."""
        return identify(self.name, self.capability)


class Library(NamedTuple):
    """One copy of a shared library."""

    soname: str
    version: str
    path: str
    source: str  # how the loader finds it, or the package that holds it; empty if nothing does
    wheel: bool = False


class Framework(NamedTuple):
    """A Python package with GPU code, as it was built."""

    name: str
    version: str
    cuda: str = ""
    architectures: str = ""
    cpu_only: bool = False


@dataclass
class Survey(Probed):
    """Everything found. Each probe fills in its part, or its entry in `failures`."""

    facts: dict[str, str] = field(default_factory=dict)  # go into the report's environment
    system: dict[str, str] = field(default_factory=dict)  # only bear on the judgement
    devices: list[Device] = field(default_factory=list)
    launch: dict[str, str] = field(default_factory=dict)  # as scripts/launch.py prints it
    libraries: list[Library] = field(default_factory=list)  # the loader's first, in its order
    packages: dict[str, str] = field(default_factory=dict)
    frameworks: list[Framework] = field(default_factory=list)
    tools: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    ptxas: list[str] = field(default_factory=list)  # the CUDA version of each that Triton may use

    def absorb(self, part: Survey) -> None:
        """Add what one probe found."""
        for name, found in vars(part).items():
            mine = getattr(self, name)
            if isinstance(found, list):
                mine.extend(found)
            else:
                mine.update({key: value for key, value in found.items() if key not in mine})

    def capability_of(self, device: Device) -> str:
        """Return a GPU's compute capability: as NVML or the launch told it, else by its name."""
        measured = self.launch.get("capability") if self.launch.get("name") == device.name else None
        return device.capability or measured or (device.model.dotted if device.model else "")

    @property
    def gpus(self) -> list[Device]:
        """NVML's GPUs, else the one that CUDA saw, else the Jetson board."""
        if self.devices:
            return self.devices
        name = self.facts.get("board") or self.launch.get("name")
        return [Device(name, self.launch.get("capability", ""))] if name else []

    @property
    def models(self) -> list[Gpu]:
        """The known GPUs, each once."""
        return list(dict.fromkeys(filter(None, (device.model for device in self.gpus))))

    @property
    def jetson(self) -> bool:
        """Whether this is a Jetson."""
        return "l4t" in self.facts or "board" in self.facts

    @property
    def served(self) -> Version:
        """The newest CUDA that the driver serves. CUDA's own word counts a compatibility package in."""
        stated = self.launch.get("driver_cuda") or self.facts.get("driver_cuda")
        return served_cuda(stated, self.facts.get("driver"), self.jetson)


@dataclass
class Transcript(Probed):
    """A survey that the shell collector printed into a log."""

    survey: Survey
    lines: int
    is_whole: bool
