"""A stopped step to a capture in a folder."""

from __future__ import annotations

import hashlib
import os
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from trtdebug.capturing import images, model
from trtdebug.capturing.memory import ANY_NEARER_BUFFER, IN_A_STRUCTURE, Memory
from trtdebug.capturing.model import POINTER_BYTES, Buffer, Capture, Execute, Launch, Parameter, Tensor
from trtdebug.capturing.refusals import refusal
from trtdebug.capturing.stops import Stop
from trtdebug.guarding.executes import PINNED, need_of
from trtdebug.guarding.messages import Message, Translator
from trtdebug.observations import BadPointer, Fault, KernelFault, Overlap, Overrun, Work
from trtdebug.probe.engine.header import HEAD_BYTES, read_header

_ATTRIBUTE = struct.Struct("<I4x3I52x")  # of a launch: its number, and the start of its value
_COOPERATIVE, _CLUSTER = 2, 4
_TENSORRT = r"lib(?:nvinfer|tensorrt_rtx)"
_NVIDIAS_OWN = rf"{_TENSORRT}|lib(?:nvonnxparser|nvparsers|tensorrt_onnxparser)|tensorrt\w*\.(?:cpython.*)?so"
_OF_A_PLUGIN = ("getPluginRegistry", "getCreators", "getPluginCreators")


class Cut(NamedTuple):
    """A capture whose files are in `folder`. An engine is there even if the capture leaves it out."""

    capture: Capture
    folder: Path
    plugins: Sequence[Path] = ()
    starts: Sequence[int] = ()  # of its buffers, in the program
    earlier: tuple[Work, ...] = ()


def cut(stop: Stop, folder: Path, *, with_data: bool) -> Cut:
    """Raises InputError if the step cannot be replayed truly."""
    memory = Memory(stop, folder, with_data=with_data)
    start, size = stop.step.get("code", (0, 0))
    if size > model.MOST_BYTES:
        raise refusal("too-much-data", limit=model.MOST_BYTES >> 30)
    if not (code := stop.read(start, size, on_host=True)):
        raise refusal("code-unseen")
    is_a_launch = stop.step["message"] == "launch"
    plugins = [] if is_a_launch else list(_plugins(stop.process))
    launch = _launch(stop.step, code, memory, folder) if is_a_launch else None
    execute = None if is_a_launch else _execute(stop.step, code, memory, folder, plugins, with_data)
    capture = Capture(model.VERSION, tuple(memory.buffers), launch, execute, has_data=with_data)
    return Cut(capture, folder, plugins, memory.starts, Translator().launches(stop.step))


def _launch(step: Message, code: bytes, memory: Memory, folder: Path) -> Launch:
    if "packed" not in step and "parameters" not in step:
        raise refusal("old-driver")
    if not (image := images.image_of(code, step["kernel"], tuple(step["capability"]))):
        raise refusal("no-image")
    (folder / model.code_file(image.kind)).write_bytes(image.content)
    memory.add_variables(images.variables_of(image))
    values = [bytes.fromhex(each) for each in step.get("parameters", [step.get("packed")])]
    reaches = (ANY_NEARER_BUFFER if len(value) == POINTER_BYTES else IN_A_STRUCTURE for value in values)
    pointers = list(map(memory.pointers_in, values, reaches))
    memory.follow()
    words = (np.frombuffer(each, "<u8", len(each) // 8) for each in (*values, *memory.small_contents))
    if images.has_texture_references(image) or any(np.isin(each, step["textures"]).any() for each in words):
        raise refusal("textures")
    attributes = {
        number: value for number, *value in _ATTRIBUTE.iter_unpack(bytes.fromhex(step["attributes"]))
    }
    return Launch(
        step["kernel"],
        image.kind,
        image.target,
        tuple(step["grid"]),
        tuple(step["block"]),
        step["shared_bytes"],
        tuple(map(Parameter, (value.hex() for value in values), pointers)),
        "packed" in step,
        tuple(attributes.get(_CLUSTER, ())),
        bool(attributes.get(_COOPERATIVE, [0])[0]),
    )


def _execute(
    step: Message, engine: bytes, memory: Memory, folder: Path, plugins: Sequence[Path], with_data: bool
) -> Execute:
    if step["batch"] >= 0:
        raise refusal("implicit-batch")
    (folder / model.ENGINE).write_bytes(engine)
    header = read_header(engine[:HEAD_BYTES])
    return Execute(
        hashlib.sha256(engine).hexdigest(),
        len(engine),
        bool(header and header.rtx),
        max(step["profile"], 0),
        tuple(_tensor(each, step["tensors"], memory, with_data) for each in step["tensors"]),
        tuple(plugin.name for plugin in plugins),
        with_data,
    )


def _tensor(given: Message, others: Sequence[Message], memory: Memory, with_data: bool) -> Tensor:
    need, buffer = need_of(given, -1), given["buffer"]
    if need.shape is None and not given["output"]:
        raise refusal("no-shape", tensor=need.tensor)
    address = buffer["address"]
    is_host = buffer["state"] == "host" or bool(given["on_host"] and given["region"][0] == PINNED)
    place = memory.locate(address, ANY_NEARER_BUFFER) if address and not is_host else None
    if address and not place:  # of the host's memory, only the tensor itself is the call's
        size = min(max(need.size, 1), buffer.get("size", 0) * is_host or model.MOST_BYTES)
        place = memory.add(address, size, "host" if is_host else "freed"), 0
    # The values of a shape tensor are a part of the shapes.
    is_kept = not given["output"] and (with_data or (given["on_host"] and is_host))
    if place and is_kept and memory.buffers[place[0]].kind != "freed":
        memory.keep(place[0])
    twins = (each["name"] for each in others if not each["output"] and each["buffer"]["address"] == address)
    return Tensor(
        need.tensor,
        bool(given["output"]),
        " ".join(filter(None, (need.dtype, need.layout))),
        need.shape,
        need.size * (need.shape is not None),
        place[0] if place else None,
        place[1] if place else 0,
        on_host=bool(given["on_host"]) or is_host,
        updates=next(twins, "") if given["output"] and address else "",
    )


def amended(capture: Capture, faults: Sequence[Fault]) -> Capture:
    """Add what the guard found. Only it knows the blocks of a pool, and whether a tensor is in its place."""
    if not capture.execute:
        return _with_late_frees(capture, faults)
    buffers, tensors = list(capture.buffers), {each.name: each for each in capture.execute.tensors}
    for fault in faults:
        if not isinstance(fault, Overrun | BadPointer | Overlap) or fault.tensor not in tensors:
            continue
        tensor, truth = tensors[fault.tensor], None
        held = None if tensor.buffer is None else buffers[tensor.buffer]
        if isinstance(fault, Overlap):
            tensors |= {name: tensors[name]._replace(updates="") for name in {fault.tensor, fault.other}}
        elif isinstance(fault, Overrun):
            if held and held.size - tensor.offset != fault.size - fault.offset:
                truth = Buffer(held.kind, max(fault.size, 1)), fault.offset
        elif fault.state == "freed" and held and held.kind != "freed":
            truth = Buffer("freed", max(tensor.needed, 1)), 0
        elif fault.state == "host":
            tensors[tensor.name] = tensor._replace(on_host=False)
        if truth:
            tensors[tensor.name] = tensor._replace(buffer=len(buffers), offset=truth[1])
            buffers.append(truth[0])
    execute = capture.execute._replace(tensors=tuple(tensors.values()))
    return capture._replace(buffers=tuple(buffers), execute=execute)


def _with_late_frees(capture: Capture, faults: Sequence[Fault]) -> Capture:
    """A graph's kernel is copied when the graph is recorded, and its buffer may be freed after that."""
    buffers = list(capture.buffers)
    for fault in faults:
        if not (isinstance(fault, KernelFault) and fault.near and fault.near.state == "freed"):
            continue
        alike = [at for at, each in enumerate(buffers) if each.size == fault.near.size]
        if len(alike) == 1 and any(each.kind == "kernel-in-graph" for each in fault.work):
            buffers[alike[0]] = Buffer("freed", fault.near.size)
    return capture._replace(buffers=tuple(buffers))


def _plugins(process: int) -> Iterator[Path]:
    """Yield the libraries in a process that add layers to TensorRT, apart from NVIDIA's own."""
    mapped = re.findall(rb"(?m)/[^\n]*\.so[\d.]*$", Path(f"/proc/{process}/maps").read_bytes())
    for library in (Path(os.fsdecode(each)) for each in dict.fromkeys(mapped)):
        with suppress(OSError, ELFError), library.open("rb") as file:
            elf = ELFFile(file)
            needed = (
                tag.needed for part in elf.iter_segments("PT_DYNAMIC") for tag in part.iter_tags("DT_NEEDED")
            )
            if not re.match(_NVIDIAS_OWN, library.name) and any(re.match(_TENSORRT, each) for each in needed):
                names = (part.data() for part in elf.iter_sections("SHT_STRTAB") if part.name == ".dynstr")
                if any(f"{name}\0".encode() in text for text in names for name in _OF_A_PLUGIN):
                    yield library
