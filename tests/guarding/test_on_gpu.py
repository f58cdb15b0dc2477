"""Runs the programs in programs/ under the guard, on a real GPU."""

import ast
import os
import sys
from pathlib import Path
from typing import get_args

import pytest

import trtdebug
from trtdebug import records
from trtdebug.observations import Blindness, Gap

pytestmark = pytest.mark.gpu
PROGRAMS = Path(__file__).with_name("programs")


def functions(file):
    tree = ast.parse((PROGRAMS / file).read_text())
    return {node.name: ast.get_docstring(node) for node in tree.body if isinstance(node, ast.FunctionDef)}


def run(file, name, tool, log):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONSAFEPATH"}
    options = {"tool": "guard", "check_outputs": True} if tool == "outputs" else {"tool": tool}
    command = [sys.executable, PROGRAMS / file, name]
    diagnosis = trtdebug.run(command, env=environment, echo=False, timeout=120, log=log, **options)
    lines = log.read_text().splitlines()
    print(*(line for line in lines if "[CUDA]" not in line), sep="\n")
    if missing := [line for line in lines if line.startswith("ModuleNotFoundError")]:
        pytest.skip(missing[0])
    seen = [records.decode(line) for line in lines if line.startswith(records.MARK)]
    assert [each for each in seen if isinstance(each, Gap) and each.kind in get_args(Blindness)] == []
    return diagnosis, [line for line in lines if line.startswith("digest")]


@pytest.mark.parametrize("name", functions("faulty.py"))
def test_fault_is_named(name, tmp_path):
    tool, cause, words = functions("faulty.py")[name].split(" | ")
    incident = run("faulty.py", name, tool, tmp_path / "log")[0].incidents[0]
    assert any(words in event.text for event in (incident.root, *incident.followers))
    assert incident.causes[0].id == cause


def test_guarded_blocks(tmp_path):
    assert run("blocks.py", "", "native", tmp_path / "log")[0].run.program_exit == 0


@pytest.mark.parametrize("name", functions("correct.py"))
def test_correct_program_is_quiet_and_unchanged(name, tmp_path):
    alone, digests = run("correct.py", name, "native", tmp_path / "log")
    assert alone.run.program_exit == 0
    for tool in ("outputs", "fence"):
        guarded, own_digests = run("correct.py", name, tool, tmp_path / "log")
        assert (guarded.verdict, guarded.run.program_exit, own_digests) == ("clean", 0, digests)
