"""Template filters for what TensorRT's issue form and its maintainers ask."""

from __future__ import annotations

from trtdebug.catalog import store
from trtdebug.catalog.findings import say, suspects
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
_OPTIONAL = ("tensorrt", "cudnn", "python", "tensorflow", "pytorch")


def facts(environment: Data) -> list[tuple[str, str]]:
    """Return what is known of the machine and its software, labelled."""
    return [(label(name), value) for name, value in environment.items() if value]


def form(report: Data) -> list[tuple[str, str | None]]:
    """Return every field of the issue form, then whatever else is known."""
    environment = {name: value for name, value in report["environment"].items() if value}
    if "tensorrt_rtx" in environment and "tensorrt" not in environment:
        environment["tensorrt"] = f"{label('tensorrt_rtx')} {environment.pop('tensorrt_rtx')}"
    if report.get("run"):  # we looked, so its user has nothing to add
        unseen = (name for name in _OPTIONAL if name not in report["missing"])
        environment = dict.fromkeys(unseen, say("report.not-seen")) | environment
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
    keys = [f"question.{name}" for name in store.documents("findings")["question"]]
    has_sizes = any({"needed", "allocation_size"} <= set(each["details"]) for each in report["incidents"][:1])
    if has_sizes or any(each.get("id") == "capture.tensors" for each in report["tables"]):
        keys.remove("question.buffers")
    return [say(key) for key in keys if any(each.cause in open_causes for each in suspects(key))]


FILTERS = (facts, form, questions, user_command)
