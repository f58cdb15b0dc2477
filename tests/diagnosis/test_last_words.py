"""Failures that hold none of the usual words, and are known by standing at the end."""

import pytest

import trtdebug

OPENING = "Using device cuda:0\nLoading the model\n"
WORK = "".join(f"epoch 1 step {step}: loss 0.{step}\n" for step in range(2000))


def traceback(exception):
    frame = '  File "/app/a.py", line 9, in <module>\n    go()\n'
    return f"Traceback (most recent call last):\n{frame}{exception}\n"


def first(text):
    incident = trtdebug.diagnose(text=text).incidents[0]
    return incident.root.text, incident.causes[0].id


@pytest.mark.parametrize("before", [OPENING, WORK], ids=["short", "long"])
@pytest.mark.parametrize(
    "exception",
    ["StopIteration", "queue.Empty", "socket.timeout: timed out", "store.KeyNotFound: no key 'weights'"],
)
def test_an_exception_may_have_any_name(before, exception):
    assert first(before + traceback(exception)) == (exception, "not-gpu")


def test_it_is_the_reason_behind_a_launchers_summary():
    summary = (
        traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ") + "  rank: 0\n" * 60
    )
    assert first(WORK + traceback("StopIteration") + summary) == ("StopIteration", "not-gpu")


def test_one_that_was_caught_is_not_the_reason():
    anew = "\nDuring handling of the above exception, another exception occurred:\n\n"
    assert first(traceback("queue.Empty") + anew + traceback("KeyError: 'id'"))[0] == "KeyError: 'id'"


@pytest.mark.parametrize("ending", ["KeyboardInterrupt", "SystemExit: 0", "bdb.BdbQuit", "Saving the model"])
def test_a_stop_is_no_failure(ending):
    assert trtdebug.diagnose(text=OPENING + traceback(ending)).verdict == "unknown"


@pytest.mark.parametrize("farewell", ["", "\n", "Exiting.\n"])
@pytest.mark.parametrize(
    "complaint",
    [
        "Cannot open video source",
        "read_image: failed to open cat.png",
        "Error opening file data.bin",
        "job exception: list index out of range",
        "./go.sh: line 9: syntax error near unexpected token `done'",
        "Fortran runtime error: End of file",
        "./app: /lib/libc.so.6: version `GLIBC_2.34' not found (required by ./app)",
    ],
)
def test_a_complaint_that_ends_the_log_is_its_failure(complaint, farewell):
    assert first(f"{WORK}{complaint}\n{farewell}") == (complaint, "not-gpu")


@pytest.mark.parametrize(
    "ending",
    [
        "Cannot open video source\nReading frames from the folder\n",
        "Could not find settings.ini, using the defaults\n",
        "Warning: could not read the font\n",
        "W0101 10:00:00.000000 12 io.cc:9] Failed to read the counter\n",
        "Failed to read the frame 1\nok\nok\nFailed to read the frame 9\n",
    ],
)
def test_a_complaint_that_the_program_gets_past_is_none(ending):
    assert trtdebug.diagnose(text=OPENING + ending).verdict == "unknown"


def test_the_scheduler_is_not_short_of_gpu_memory():
    assert first("srun: error: Unable to allocate resources: Invalid account\n")[1] == "not-gpu"


def test_a_cancelled_job_has_failed_unless_it_was_a_server():
    line = "error: *** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE to SIGNAL Terminated ***"
    assert first(f"{WORK}{line}\n") == (line, "not-gpu")
    for sign in ("Application startup complete.", '"POST /v1/chat HTTP/1.1" 200 OK'):
        assert trtdebug.diagnose(text=f"{OPENING}{sign}\n{line}\n").verdict == "unknown"


def test_a_name_of_one_word_counts_if_the_last_frame_raises_it():
    raised = traceback("Timeout: no answer").replace("go()", 'raise Timeout("no answer")')
    assert first(OPENING + raised) == ("Timeout: no answer", "not-gpu")
    assert trtdebug.diagnose(text=OPENING + traceback("Epoch: 3")).verdict == "unknown"


def test_a_status_that_was_acted_on_is_not_the_reason_for_the_next():
    anew = "\nDuring handling of the above exception, another exception occurred:\n\n"
    moved, refused = (
        f"urllib.error.HTTPError: HTTP Error {status}" for status in ("302: Found", "403: Forbidden")
    )
    assert first(traceback(moved) + anew + traceback(refused))[0] == refused


def test_glogs_error_ends_a_log_unless_its_file_logs_everything_so():
    error = "E0729 10:11:12.123456  1234 layers.cpp:80] Missing layer named conv9"
    assert first(f"{WORK}{error}\n") == (error, "not-gpu")
    timing = "".join(
        f"E0729 10:11:12.123456  1234 bench.cpp:{n}] Benchmark {word}\n"
        for n, word in enumerate(("begins", "ends"))
    )
    assert trtdebug.diagnose(text=OPENING + timing).verdict == "unknown"


def test_the_line_that_stopped_a_job_is_quoted():
    line = "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 2026-01-02T03:04:05 ***"
    assert f"line 3: {line}" in trtdebug.diagnose(text=f"{OPENING}{line}\n").summary


def test_a_refused_reshape_is_not_the_gpus_for_a_warning_above_it():
    warning = (
        "W dso_loader.cc:59] Could not load dynamic library 'libcudart.so.10.1'; dlerror: no such file\n"
    )
    assert (
        first(warning + traceback("ValueError: cannot reshape array of size 12 into shape (5,2)"))[1]
        == "not-gpu"
    )


def test_a_far_later_error_that_names_another_cause_is_the_one_that_ended_the_build():
    early = "[E] [TRT] (Unnamed Layer* 7) [Slice]: slice size must be positive, size = [0]\n"
    late = "[E] [TRT] Myelin Error in compileGraph: 69 (Exceeded mem budget of 9. Need 12)"
    ending = "\n&&&& FAILED TensorRT.trtexec # trtexec --onnx=a.onnx\n"
    assert first(early + "[V] [TRT] Tactic: 1\n" * 400 + late + ending) == (late, "workspace-too-small")


def test_a_call_for_the_open_modules_is_over_once_they_are_loaded():
    call = """[ 50.000001] NVRM: installed in this system requires use of the NVIDIA open kernel modules.
[ 50.000002] NVRM: GPU 0000:02:00.0: RmInitAdapter failed! (0x22:0x56:884)
"""
    loaded = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  575.64.03  Release Build\n"
    assert [trtdebug.diagnose(text=call + then).verdict for then in ("", loaded)] == ["fault", "unknown"]
