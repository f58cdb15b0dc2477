"""The messages that belong to no cause lead to the right verdict, alone and beside a real error."""

from pathlib import Path

import pytest

import trtdebug

FIXTURES = Path(__file__).parent.parent / "fixtures" / "messages"
REAL_ERROR = "RuntimeError: CUDA error: no kernel image is available for execution on the device\n"


def logs(name):
    return (FIXTURES / f"{name}.txt").read_text(encoding="utf-8").split("%%\n")


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("harmless", "unknown"),
        ("context", "unknown"),
        ("progress", "unknown"),
        ("stops", "unknown"),
        ("success", "clean"),
        ("consequences", "fault"),
    ],
)
def test_verdict_of_each_line_alone(name, verdict):
    assert [log for log in logs(name) if trtdebug.diagnose(text=log).verdict != verdict] == []


def test_a_step_that_failed_keeps_a_log_from_being_clean():
    assert [
        log for log in logs("doubts") if trtdebug.diagnose(text=f"{log}Result = PASS").verdict == "clean"
    ] == []


def test_an_exception_that_quotes_a_failed_step_is_still_a_fault():
    assert trtdebug.diagnose(text="OSError: /bin/sh: ninja: command not found\n").verdict == "fault"


def is_the_root(text):
    first = trtdebug.diagnose(text=text).incidents[0]
    return first.root.text == REAL_ERROR.strip() and first.causes[0].id == "arch-mismatch"


def test_a_harmless_line_never_takes_the_place_of_an_error():
    assert [log for log in logs("harmless") if not is_the_root(log + REAL_ERROR)] == []


def test_a_consequence_is_folded_under_the_error_before_it():
    assert [log for log in logs("consequences") if not is_the_root(REAL_ERROR + log)] == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            "RuntimeError: CUDA error: out of memory CUDA kernel errors might be asynchronously reported",
            "gpu-out-of-memory",
        ),
        (
            "[TRT] [W] Skipping tactic 3 due to exception an illegal memory access was encountered",
            "upstream-bug",
        ),
        (
            "W dso_loader.cc:64] Could not load dynamic library 'libcudnn.so.8'; dlerror: libcudnn.so.8: "
            "cannot open shared object file",
            "library-missing",
        ),
    ],
)
def test_harmless_wording_does_not_hide_a_real_fault(line, cause):
    assert trtdebug.diagnose(text=line).incidents[0].causes[0].id == cause


@pytest.mark.parametrize(
    "line",
    [
        "[Inferior 1 (process 812) exited normally]",
        "The thread 0x32c has exited with code 0 (0x0).",
        "[I] Engine built in 12.3 sec.",
        "[I]     PASSED | Output: 'boxes' | Difference is within tolerance (rel=1e-05, abs=1e-05)",
        "========= ERROR SUMMARY: 10 errors",
    ],
)
def test_a_stage_that_passed_is_not_a_clean_run(line):
    assert trtdebug.diagnose(text=line).verdict != "clean"
