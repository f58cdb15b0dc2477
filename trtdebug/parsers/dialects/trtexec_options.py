"""The settings of a trtexec run, from its command line and from the options that it prints."""

from __future__ import annotations

import re

from trtdebug.catalog.versions import tensorrt_in_banner

# trtexec's labels, and the names that a comparison shows.
LABELS = {
    "Model": "model",
    "Load engine": "engine",
    "Precision": "precision",
    "Batch": "batch",
    "Data transfers": "transfers",
    "CUDA Graph": "CUDA graphs",
    "Streams": "streams",
    "Inference Streams": "streams",
    "Spin-wait": "spin wait",
    "Idle time": "idle time",
    "Sleep time": "sleep time",
    "DLACore": "DLA core",
    "Sparsity": "sparsity",
    "Selected Device": "GPU",
    "TensorRT version": "TensorRT",
}
_VALUE_OPTIONS = {
    "onnx": "model",
    "uff": "model",
    "deploy": "model",
    "loadEngine": "engine",
    "batch": "batch",
    "streams": "streams",
    "infStreams": "streams",
    "useDLACore": "DLA core",
    "sparsity": "sparsity",
    "optShapes": "shapes",
    "shapes": "shapes",
}
_SWITCHES = {
    "noDataTransfers": ("transfers", "Disabled"),
    "includeDataTransfers": ("transfers", "Enabled"),
    "useCudaGraph": ("CUDA graphs", "Enabled"),
    "noCudaGraph": ("CUDA graphs", "Disabled"),
    "useSpinWait": ("spin wait", "Enabled"),
    "stronglyTyped": ("precision", "Strongly Typed"),
}
_PRECISIONS = ("fp16", "bf16", "int8", "fp8", "int4")
# The echo of these options is only their default when the engine was built elsewhere.
_BUILD_SETTINGS = ("precision", "sparsity")


def command_settings(line: str) -> dict[str, str]:
    """Read an `&&&& RUNNING` or `&&&& PASSED` line, which may be all that was pasted of the options."""
    options = dict(re.findall(r" --(\w+)(?:=(\S+))?", line))
    settings = {"streams": "1", "DLA core": "none"}
    if "TensorRT.trtexec" in line and tensorrt_in_banner(line) < (11,):
        precisions = [name.upper() for name in _PRECISIONS if name in options]
        settings["precision"] = "+".join(["FP32", *(["FP16", "INT8"] if "best" in options else precisions)])
        settings.update({"transfers": "Enabled", "CUDA graphs": "Disabled", "spin wait": "Disabled"})
    settings.update({name: options[key] for key, name in _VALUE_OPTIONS.items() if options.get(key)})
    settings.update(setting for key, setting in _SWITCHES.items() if key in options)
    if "shapes" in settings:
        shapes = re.findall(r"([^,]+):([\dx]+)", re.sub("['\"]", "", settings["shapes"]))
        settings["shapes"] = join_shapes(dict(shapes))
    return settings


def join_shapes(shapes: dict[str, str]) -> str:
    return " ".join(f"{name}={shape}" for name, shape in sorted(shapes.items()))


def settle(settings: dict[str, str]) -> tuple[dict[str, str], int | None]:
    """Drop what the log cannot vouch for, and work out the batch size."""
    settings = {name: value for name, value in settings.items() if value}
    engine = settings.pop("engine", None)
    if engine:
        settings = {name: value for name, value in settings.items() if name not in _BUILD_SETTINGS}
        settings["model"] = engine
    if "model" in settings:
        settings["model"] = re.split(r"[/\\]", settings["model"])[-1]
    stated = settings.pop("batch", "")
    batch = int(stated) if re.fullmatch(r"\d{1,9}", stated) else 0
    if batch <= 1:
        # With an explicit batch, it is the first dimension, provided that all inputs agree.
        shapes = re.findall(r"=(\d{1,9})((?:x\d+)+)", settings.get("shapes", ""))
        leading = {int(first) for first, _ in shapes}
        implicit = batch == 1 and all(rest.count("x") < 3 for _, rest in shapes)
        if len(leading) == 1 and not implicit:
            batch = leading.pop()
    return settings, batch or None
