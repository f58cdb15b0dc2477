"""What the catalog tells people to type exists in the versions that it is offered for."""

import re
import shlex
from collections.abc import Mapping

import pytest
import typer

from trtdebug.catalog import store
from trtdebug.cli.app import build_app
from trtdebug.diagnosis.circumstances import _COMPARISONS

# The first TensorRT with each name and the first without it, from its headers and trtexec's source.
LIFETIMES = {
    "enqueueV3|execute_async_v3|setTensorAddress|set_tensor_address|getTensorShape|get_tensor_": (8.5, 99),
    "getBinding|et_binding_|setMaxBatchSize|setMaxWorkspaceSize|--workspace": (0, 10),
    "--memPoolSize|setMemoryPoolLimit|set_memory_pool_limit|--layerPrecisions": (8.4, 99),
    "--fp16|--int8|--layerPrecisions|platformHasFast|setPrecision|cublasLt": (0, 11),
    "setDeviceMemoryV2": (10.1, 99),
    "setOptimizationProfileAsync": (7.2, 99),
    "--staticPlugins": (8.6, 99),
    "nptype": (8.6, 99),  # before, it fails with NumPy 1.24
    "--noCudaGraph": (11, 99),
}
RELEASES = [(7, 0), (7, 2), (8, 2), (8, 4), (8, 5), (8, 6), (10, 0), (10, 1), (11, 0)]


def holds(span, release):
    bounds = re.findall(r"([<>=]+)([\d.]+)", span)
    versions = [(sign, tuple(map(int, bound.split(".")))) for sign, bound in bounds]
    return all(_COMPARISONS[sign](release[: len(bound)], bound) for sign, bound in versions)


@pytest.mark.parametrize("names", LIFETIMES)
def test_a_fix_is_offered_only_for_releases_that_have_its_names(names):
    first, gone = LIFETIMES[names]
    fixes = [fix for cause in store.documents("causes").values() for fix in cause.get("fixes", ())]
    using = [fix for fix in fixes if re.search(names, fix.get("code", ""))]
    lacking = [release for release in RELEASES if not first <= float("{}.{}".format(*release)) < gone]
    assert using
    assert [fix["code"] for fix in using if any(holds(fix.get("tensorrt", ""), one) for one in lacking)] == []


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from strings(part)


def test_every_trtdebug_command_parses():
    folders = [
        store.documents(folder) for folder in ("causes", "topics", "codes", "messages", "applications")
    ]
    lines = {line for text in strings(folders) for line in re.findall(r"(?:^|`)trtdebug ([^`\n]+)", text)}
    commands = typer.main.get_command(build_app([])).commands
    assert len(lines) > 10
    for line in lines:
        name, *arguments = shlex.split(re.sub(r"\{\w+=([^}]*)\}", r"\1", line))
        command = commands[name]
        command.make_parser(typer.Context(command, **command.context_settings)).parse_args(arguments)


def test_a_statement_says_its_language():
    fixes = [fix for cause in store.documents("causes").values() for fix in cause.get("fixes", ())]
    statements = [fix for fix in fixes if not fix.get("shell", True) and re.search(r"\w\(|;$", fix["code"])]
    implied = {"python", "pytorch", "numba"}
    untold = [fix for fix in statements if "language" not in fix and implied.isdisjoint(fix.get("signs", ()))]
    assert [fix["code"] for fix in untold] == []
