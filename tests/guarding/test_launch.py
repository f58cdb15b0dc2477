"""The guard in real child processes, under `trtdebug run`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import trtdebug
from trtdebug import records
from trtdebug.guarding import launch
from trtdebug.observations import Tally

FAKES = str(Path(__file__).with_name("fakes"))
GOOD, BAD = (f"from tensorrt_rtx import infer; infer({batch})" for batch in (1, 64))


@pytest.fixture
def environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([FAKES, str(tmp_path)]))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(environment, tmp_path):
    def run(*arguments, python=sys.executable):
        diagnosis = trtdebug.run([str(python), *arguments], tool="guard", log=tmp_path / "log", echo=False)
        lines = (tmp_path / "log").read_text().splitlines()
        tallies = [records.decode(line) for line in lines if line.startswith(records.opening(Tally))]
        return SimpleNamespace(
            diagnosis=diagnosis,
            status=diagnosis.run.program_exit,
            checked=sum(tally.checked for tally in tallies),
            causes=[incident.causes[0].id for incident in diagnosis.incidents],
            output=[line for line in lines if not line.startswith(records.MARK)],
        )

    return run


def alone(*arguments, **variables):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)


def test_a_fault_is_reported_once_and_stops_the_call(run, tmp_path):
    (tmp_path / "program.py").write_text(BAD)
    for arguments in (["program.py"], ["-m", "program"]):
        done = run(*arguments)
        assert (done.status, done.checked, done.causes) == (1, 1, ["batch-size-mismatch"])
        assert done.output[-1].endswith("holds 4,000: exactly batch 1. [batch-size-mismatch]")


def test_a_fault_that_a_loop_catches_and_prints_is_one_incident(run):
    loop = "for batch in (5, 6, 7):\n try: infer(batch)\n except RuntimeError: traceback.print_exc()"
    done = run("-c", f"import traceback; from tensorrt_rtx import infer\n{loop}")
    assert (done.status, done.checked, done.causes) == (0, 3, ["batch-size-mismatch"])
    assert Path(done.diagnosis.run.log).read_text().count("] overrun: ") == 1


CATCH = "try: {}\nexcept {} as e: print(e.cause, e.details['tensor'], repr(e.details['needed']))"
CAUGHT = ["batch-size-mismatch prob 256000"]


@pytest.mark.parametrize(
    "code",
    [
        "import os; os.environ.clear()\n" + CATCH.format(BAD, "RuntimeError"),
        "import trtdebug\n" + CATCH.format(BAD, "trtdebug.GuardError"),
        "import trtdebug\n" + CATCH.format(f"\n with trtdebug.guard(): {BAD}", "trtdebug.GuardError"),
    ],
)
def test_the_program_can_catch_the_error_and_read_it(run, code):
    done = run("-c", code)
    assert (done.output, done.checked, done.causes) == (CAUGHT, 1, ["batch-size-mismatch"])


def test_the_call_is_stopped_even_if_the_rules_cannot_be_asked(run):
    done = run("-c", f"import sys; sys.modules['subprocess'] = None; {BAD}")
    assert (done.status, done.causes) == (1, ["batch-size-mismatch"])
    assert 'GuardError: trtdebug stopped this call: overrun: {"needed": 256000' in done.output[-1]


def test_nothing_of_ours_is_in_the_programs_output(run):
    child = f"subprocess.run([sys.executable, '-c', {GOOD + '; infer(1)'!r}], capture_output=True)"
    done = run("-c", f"import subprocess, sys; print({child}.stderr)")
    assert (done.diagnosis.verdict, done.checked, done.output) == ("clean", 2, ["b''"])


def test_records_go_to_standard_error_if_their_file_is_gone(environment, tmp_path):
    variables = launch.environment(os.environ, fences=False, check_outputs=False)
    done = alone("-c", GOOD, **variables, TRTDEBUG_RECORDS=str(tmp_path / "gone"))
    assert records.decode(done.stderr) == Tally(executes=1)


LIKE_TENSORRT = "import releases, tensorrt_rtx; globals().update(vars(releases.tensorrt('8.5')))\n"


@pytest.mark.parametrize(
    ("library", "call", "reason"),
    [
        (
            "IExecutionContext.execute_async_v4 = lambda self: 1",
            "execute_async_v4()",
            "know execute_async_v4",
        ),
        ("IExecutionContext.enqueue = lambda self: 1", "enqueue()", "know enqueue of TensorRT 8.5"),
        ("del ICudaEngine.num_io_tensors", "execute_v2([])", "does not know execute_v2"),
        ("del ICudaEngine.get_tensor_dtype", "execute_v2([])", "the guard itself failed"),
        ("del IExecutionContext.active_optimization_profile", "execute_v2([])", "the guard itself failed"),
    ],
)
@pytest.mark.parametrize("ending", ["", "; import os; os.kill(os.getpid(), 9)"])
def test_one_unchecked_call_among_checked_ones_is_not_clean(run, tmp_path, library, call, reason, ending):
    (tmp_path / "tensorrt.py").write_text(LIKE_TENSORRT + library)
    child = f"import tensorrt; assert tensorrt.ICudaEngine().create_execution_context().{call}{ending}"
    done = run("-c", f"{GOOD}; import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])")
    assert (done.checked, done.diagnosis.verdict) == (1, "unknown")
    assert reason in done.diagnosis.summary


def test_an_unknown_entry_point_that_is_never_called_costs_nothing(run, tmp_path):
    (tmp_path / "tensorrt.py").write_text(LIKE_TENSORRT + "IExecutionContext.execute_v4 = lambda self: 1")
    assert run("-c", f"import tensorrt; {GOOD}").diagnosis.verdict == "clean"


def test_a_run_with_no_check_is_not_clean(run):
    diagnosis = run("-c", "import tensorrt_rtx").diagnosis
    assert (diagnosis.verdict, diagnosis.run.checked) == ("unknown", ())
    assert diagnosis.summary.startswith("the guard saw no CUDA call")


@pytest.mark.parametrize("broken", ["atexit", "_trtdebug.guarding"])
def test_a_guard_that_did_not_start_is_not_clean(run, broken):
    start = "import runpy; runpy.run_path(boot + '/sitecustomize.py', run_name='sitecustomize')"
    child = (
        f"import os, sys; sys.modules[{broken!r}] = None; boot = sys.path[1]; {start}; import tensorrt_rtx"
    )
    done = run("-c", f"{GOOD}; import subprocess, sys; subprocess.run([sys.executable, '-Sc', {child!r}])")
    assert (done.checked, done.diagnosis.verdict) == (1, "unknown")
    assert done.diagnosis.summary.startswith("the guard could not start: ModuleNotFoundError")


def test_many_warnings_do_not_hide_an_error(run):
    code = (
        "import tensorrt_rtx as t\n"
        "names = {f'n{i}': {'shape': (1,)} for i in range(300)}\n"
        "context = t.ICudaEngine(**names).create_execution_context()\n"
        "context.set_input_shape('image', (1, 256))\n"
        "context.execute_v2([t.gpu.malloc(8000) + 64 for _ in range(302)])\n"
        "context.execute_v2([t.gpu.malloc(8000) + (8 if at == 299 else 256) for at in range(302)])\n"
    )
    diagnosis = run("-c", code).diagnosis
    assert (diagnosis.verdict, "aligned to 8," in diagnosis.summary) == ("fault", True)


def test_another_program_sees_and_loads_next_to_nothing(run):
    heavy = ("trtdebug", "ctypes", "json", "typing", "_trtdebug.observations")
    code = f"import sys; print(sys.path, [name for name in {heavy} if name in sys.modules])"
    done = run("-c", code)
    assert (done.output, done.checked) == (alone("-c", code).stdout.splitlines(), 0)


def test_the_programs_own_sitecustomize_still_runs(run, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import tensorrt_rtx; MINE = 'mine'")
    done = run("-c", "import sitecustomize; print(sitecustomize.MINE); " + GOOD)
    assert (done.output, done.checked) == (["mine"], 1)


def test_a_hooked_module_keeps_its_own_loader(run):
    code = "import tensorrt_rtx as t; print(type(t.__loader__).__name__, t.__spec__.loader is t.__loader__)"
    assert run("-c", code).output == ["SourceFileLoader True"]


def test_findings_of_a_silenced_child_arrive(run):
    child = f"subprocess.run([sys.executable, '-c', {BAD!r}], stderr=subprocess.DEVNULL)"
    done = run("-c", f"import subprocess, sys; {child}")
    assert (done.status, done.checked, done.causes) == (0, 1, ["batch-size-mismatch"])


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_worker_tallies_its_own_calls_and_sends_its_error(run):
    pool = "import multiprocessing as m; p = m.get_context('fork').Pool(1); r = p.apply_async(infer, [64])"
    done = run("-c", f"{GOOD}; {pool}; p.close(); p.join(); r.get()")
    assert done.checked == 2
    assert "GuardError: output 'prob' needs" in done.output[-1]


@pytest.mark.parametrize("version", ["3.8", "3.9", "3.13"])
def test_a_bare_interpreter_of_another_version(run, version):
    installed = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    python = installed[0] if installed else shutil.which(f"python{version}")
    if not python:
        pytest.skip(f"no Python {version}")
    everything = (
        "import importlib, pkgutil, _trtdebug.guarding.inside as g\n"
        "[importlib.import_module(m.name) for m in pkgutil.walk_packages(g.__path__, g.__name__ + '.')]\n"
    )
    done = run("-c", everything + CATCH.format(BAD, "RuntimeError"), python=python)
    assert (done.output, done.checked, done.causes) == (CAUGHT, 1, ["batch-size-mismatch"])


def test_pytest_option_fails_only_the_faulty_tests(environment, tmp_path):
    (tmp_path / "test_model.py").write_text(
        "import threading\nfrom tensorrt_rtx import infer\n"
        "def test_good(): infer(1)\n"
        "def test_bad(): infer(64)\n"
        "def test_thread(): t = threading.Thread(target=infer, args=[64]); t.start(); t.join()\n"
        "def test_loaded(): import sys; print('loaded:', 'trtdebug.guarding.api' in sys.modules)\n"
    )
    arguments = "-m", "pytest", "--disable-plugin-autoload", "-p", "trtdebug.guarding.pytest_plugin", "-s"
    off = alone(*arguments).stdout
    assert "4 passed" in off
    assert "loaded: False" in off
    on = alone(*arguments, "--trtdebug").stdout
    assert "2 failed, 2 passed" in on
    assert "trtdebug checked 3 calls" in on
