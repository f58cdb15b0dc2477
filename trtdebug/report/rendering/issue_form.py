"""Template filters for what TensorRT's issue form and its maintainers ask."""

from __future__ import annotations

from trtdebug.report.data import Data
from trtdebug.report.phrases import label

# The fields of NVIDIA/TensorRT's issue form, in its order.
FORM_FIELDS = {
    "tensorrt": "TensorRT Version",
    "gpu": "NVIDIA GPU",
    "driver": "NVIDIA Driver Version",
    "cuda": "CUDA Version",
    "cudnn": "CUDNN Version",
    "os": "Operating System",
    "python": "Python Version",
    "tensorflow": "Tensorflow Version",
    "pytorch": "PyTorch Version",
    "container": "Baremetal or Container",
}
_BUFFERS = (
    "The shape and type of each tensor, the batch size, and the code that allocates and copies the buffers"
)
_QUESTIONS = {
    _BUFFERS: "buffer-too-small batch-size-mismatch bad-pointer shape-profile input-mismatch use-after-free",
    "Whether several threads or libraries share the engine, the execution context or a stream": (
        "wrong-context race-condition teardown-order"
    ),
    "The model or a small one that fails too, and whether `trtexec --onnx=model.onnx --verbose` builds it": (
        "unsupported-op model-invalid plugin-missing workspace-too-small fp16-overflow upstream-bug"
    ),
    "Where the engine was built: the GPU, the TensorRT version and the command": (
        "engine-version-mismatch engine-device-mismatch engine-corrupt"
    ),
}


def facts(environment: Data) -> list[tuple[str, str]]:
    """Return what is known of the machine and its software, labelled."""
    return [(label(name), value) for name, value in environment.items() if value]


def form(environment: Data) -> list[tuple[str, str | None]]:
    """Return every field of the issue form, then whatever else is known."""
    others = {name: value for name, value in environment.items() if name not in FORM_FIELDS}
    return [*((field, environment.get(name)) for name, field in FORM_FIELDS.items()), *facts(others)]


def user_command(report: Data) -> str | None:
    """Return the command that the log shows its user to have run."""
    return next((str(each["command"]) for each in report["incidents"] if each["command"]), None)


def questions(report: Data) -> list[str]:
    """Return what TensorRT's maintainers would ask about the causes that are still open."""
    causes = [cause for incident in report["incidents"][:1] for cause in incident["causes"][:3]]
    if causes and causes[0]["confidence"] == "confirmed":
        causes = causes[:1]
    open_causes = {cause["id"] for cause in causes}
    asked = [question for question, about in _QUESTIONS.items() if open_causes & set(about.split())]
    knows_the_buffer = any(
        {"needed", "allocated"} <= set(each["details"]) for each in report["incidents"][:1]
    )
    return [question for question in asked if not (question == _BUFFERS and knows_the_buffer)]


FILTERS = (facts, form, questions, user_command)
