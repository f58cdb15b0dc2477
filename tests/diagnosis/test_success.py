"""A success makes a log clean only if it is the last word."""

import pytest

import trtdebug

PASSED = "&&&& RUNNING TensorRT.trtexec # trtexec\n&&&& PASSED TensorRT.trtexec # trtexec\n"


@pytest.mark.parametrize("passed", [PASSED, "Result = PASS\n", "Process finished with exit code 0\n"])
@pytest.mark.parametrize(
    "after",
    [
        "cp: error writing '/out/m.engine': No space left on device",
        "loading engine\nmake: *** [Makefile:12: test] Error 1",
        "FAILED tests/test_acc.py::test_top1 - assert 0.1 > 0.7\n=== 1 failed, 3 passed in 3.12s ===",
        "./run.sh: line 4: ./infer: No such file or directory",
        "run 2\nProcess finished with exit code 1",
        "Checking computed result for correctness: Result = FAIL",
        "./run.sh: line 3: MODEL: unbound variable",
        "/usr/bin/python: No module named infer",
        "KeyboardInterrupt",
        "not ok 3 - top1",
        "Timeout after 30s",
        "rc=1",
        "Trace/breakpoint trap",
        "The following tests did not run:",
        "difference 0.3 exceeds tolerance",
        "+ ./infer m.engine\nloading engine",
        "step\n" * 15 + "slurmstepd: *** JOB 7 CANCELLED DUE TO TIME LIMIT ***",
        "".join(f"frame {number}\n" for number in range(200)),
    ],
)
def test_an_earlier_success_does_not_speak_for_what_follows(passed, after):
    assert trtdebug.diagnose(text=f"{passed}{after}\n").verdict != "clean"


@pytest.mark.parametrize(
    "after",
    [
        "",
        "\nme@box:~$ ",
        "Results saved to runs/detect\n+ echo done\ndone",
        "3 passed, 0 failed, errors: 0\nexit status 0",
        "me@box:~$ nvidia-smi\n" + "| a row |\n" * 40,
    ],
)
def test_closing_words_leave_a_success_standing(after):
    assert trtdebug.diagnose(text=f"{PASSED}{after}\n").verdict == "clean"


@pytest.mark.parametrize("times", [2, 3000])
def test_the_last_of_many_successes_counts(times):
    assert trtdebug.diagnose(text="Result = PASS\n" * times).verdict == "clean"
    assert (
        trtdebug.diagnose(text="Result = PASS\n" * times + "cp: No space left on device\n").verdict != "clean"
    )


@pytest.mark.parametrize(
    "before",
    [
        "=== 3 failed, 7 passed in 3.1s ===",
        "make[2]: *** [all] Error 2",
        "cudaMemcpy returned 700",
        "cublas status: 13",
        "cublasSgemm returned 13",
        "cublasSgemm status 13",
        "cublasCreate returned error code 1",
        "cudnnCreate returned 1",
        "cudaGetLastError() = 0x2bc",
        "cublasGemmEx returned error code 15, line(12)",
        "cudnnConvolutionForward returned 8",
        " ** On entry to cublasSetStream_v2() parameter number 1 (handle) had an illegal value: NULL pointer",
    ],
)
def test_a_later_success_of_another_step_does_not_undo_a_failure(before):
    assert trtdebug.diagnose(text=f"{before}\nResult = PASS\n").verdict != "clean"


@pytest.mark.parametrize(
    "before",
    [
        "12 passed, 0 failed",
        "ok. 3 passed; 0 failed",
        "cublasSgemm returned 0",
        "cublasSgemm status 0",
        "cudaGetLastError() = 0x0",
        "cudnnGetVersion() returned 8902",
    ],
)
def test_a_count_or_a_status_of_zero_is_no_failure(before):
    assert trtdebug.diagnose(text=f"{before}\nResult = PASS\n").verdict == "clean"


def test_ctrl_c_on_an_asyncio_server_is_no_fault():
    frame = 'Traceback (most recent call last):\n  File "serve.py", line 4, in main\n    await server\n'
    cancelled = f"ready\n{frame}asyncio.exceptions.CancelledError\n"
    during = "\nDuring handling of the above exception, another exception occurred:\n\n"
    assert trtdebug.diagnose(text=f"{cancelled}{during}{frame}KeyboardInterrupt\n").verdict == "unknown"
    assert trtdebug.diagnose(text=cancelled).verdict == "fault"


@pytest.mark.parametrize(
    ("typed", "verdict"),
    [("cd x && ./b", "unknown"), ("cat in | ./b", "unknown"), ("nvidia-smi | wc -l", "clean")],
)
def test_a_later_line_counts_if_any_part_of_it_starts_a_program(typed, verdict):
    session = f"me@box:~$ cd x && ./a\nTest PASSED\nme@box:~$ {typed}\n"
    assert trtdebug.diagnose(text=session).verdict == verdict
