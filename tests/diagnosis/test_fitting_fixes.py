"""Errors that share a cause need different changes, so each kind gets the first fix that mends it."""

import re
from pathlib import Path

import pytest

import trtdebug

# Before each log stand `%%` and some words of its first fix.
CASES = re.findall(
    r"(?ms)^%% ([^\n]+)\n(.*?)(?=^%%|\Z)",
    (Path(__file__).parent.parent / "fixtures/first_fixes.txt").read_text(encoding="utf-8"),
)


@pytest.mark.parametrize(("words", "log"), CASES, ids=[words for words, _ in CASES])
def test_the_first_fix_fits_the_error(words, log):
    fix = trtdebug.diagnose(text=log).incidents[0].causes[0].fixes[0]
    assert words in f"{fix.text} {fix.code}"


def first_fix_of(line):
    return trtdebug.diagnose(text=line + "\n").incidents[0].causes[0].fixes[0]


@pytest.mark.parametrize(("free", "share"), [("16.0", "0.18"), ("60", "0.73"), ("0.5", "FREE_SHARE")])
def test_vllms_share_is_what_was_free(free, share):
    line = f"ValueError: Free memory on device ({free}/80.0 GiB) on startup"
    line += " is less than desired GPU memory utilization"
    assert first_fix_of(line).code == f"--gpu-memory-utilization {share}"


def test_a_reset_names_no_gpu_by_guess():
    assert first_fix_of("cuInit failed on device 6: CUDA_ERROR_ECC_UNCORRECTABLE").code.endswith(
        "-i GPU_INDEX"
    )


def test_an_allocator_option_needs_a_colon():
    assert (
        "colon"
        in first_fix_of("RuntimeError: Unrecognized CachingAllocator option: max_split_size_mb=64").text
    )


def test_a_julia_kernel_gets_julias_advice():
    assert "-g2" in first_fix_of("ERROR: a exception was thrown during kernel execution.").text


def test_generated_code_is_not_the_users_line():
    frames = ("/app/serve.py", "/cache/vllm/torch_compile_cache/ab/cabc.py")
    text = "".join(f'  File "{path}", line 7, in call\n    go()\n' for path in frames)
    text = f"Traceback (most recent call last):\n{text}RuntimeError: CUDA error: misaligned address\n"
    assert trtdebug.diagnose(text=text).incidents[0].details["raised"] == "/app/serve.py:7   go()"


def fixes_under(*frames, error):
    text = "".join(f'  File "/home/head/site-packages/{frame}\n    go()\n' for frame in frames)
    text = f"vLLM API server version 1\nTraceback (most recent call last):\n{text}RuntimeError: {error}\n"
    return " ".join(fix.code for fix in trtdebug.diagnose(text=text).incidents[0].causes[0].fixes)


NO_IMAGE = "CUDA error: no kernel image is available for execution on the device"
GEMM = 'flashinfer/gemm/base.py", line 1, in mm_fp4'
ATTENTION = 'vllm/attention/layer.py", line 1, in forward'
WRAPPER = 'flashinfer/utils.py", line 1, in wrapper'


@pytest.mark.parametrize(
    ("frames", "error", "is_offered"),
    [
        ([GEMM], NO_IMAGE, False),
        ([ATTENTION, GEMM, WRAPPER], NO_IMAGE, False),
        ([WRAPPER], f"RMSNorm failed with error code {NO_IMAGE}", False),
        ([WRAPPER], NO_IMAGE, True),
        ([GEMM, ATTENTION, WRAPPER], NO_IMAGE, True),
        ([GEMM], f"BatchPrefillWithPagedKVCache failed with error {NO_IMAGE}", True),
        ([GEMM], "CUDA error: misaligned address", True),  # an earlier launch caused it
    ],
)
def test_another_attention_back_end_is_not_offered_for_other_code(frames, error, is_offered):
    assert ("--attention-backend" in fixes_under(*frames, error=error)) == is_offered


JULIA = "Stacktrace:\n [1] check at /home/me/.julia/packages/CUDA/lib/driver.jl:30\n"
PYTHON = 'Traceback (most recent call last):\n  File "app.py", line 3, in main\n    go()\n'
RUST = "thread 'main' panicked at src/main.rs:9:5:\n"
NO_WORKSPACE = "[E] [TRT] Try increasing the workspace size with IBuilderConfig::setMaxWorkspaceSize()"


@pytest.mark.parametrize(
    ("language", "error", "code"),
    [
        (JULIA, "CUDA error: invalid configuration argument", "<<<"),
        (JULIA, "CUDA error: an illegal memory access was encountered", "threadIdx"),
        (PYTHON, f"TensorRT version: 7.2.3\nRuntimeError: {NO_WORKSPACE}", "->"),
        (RUST, NO_WORKSPACE, "trt.MemoryPoolType"),
    ],
)
def test_code_in_another_language_is_left_out(language, error, code):
    def fixes(text):
        return [fix for cause in trtdebug.diagnose(text=text).incidents[0].causes for fix in cause.fixes]

    assert any(code in fix.code for fix in fixes(error + "\n"))
    assert fixes(f"{language}{error}\n")
    assert not any(code in fix.code for fix in fixes(f"{language}{error}\n"))


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (
            "ggml_cuda_init: found 1 CUDA devices\n"
            + "\n" * 40
            + "torch.OutOfMemoryError: CUDA out of memory.",
            "batch size",
        ),
        (
            "[TRT] [E] Skipping tactic 0x1 due to exception Assertion pluginUtils::isSuccess(status) failed\n"
            "[TRT] [E] Error Code 10: Internal Error (Could not find any implementation for node crop.)",
            "A plugin returned an error",
        ),
        (
            'Traceback (most recent call last):\n  File "a.py", line 9, in <module>\n    open(out, "wb")\n'
            "FileNotFoundError: [Errno 2] No such file or directory: 'out/m.onnx'",
            "is writing that file",
        ),
        (
            "I0101 10:00:00.1 1 pb_stub.cc:346] Failed to initialize Python stub: KeyError: 'size'",
            "the model's own Python code",
        ),
    ],
)
def test_the_first_fix_is_for_the_code_that_failed(log, words):
    assert words in trtdebug.diagnose(text=log).incidents[0].causes[0].fixes[0].text


@pytest.mark.parametrize(
    ("holders", "words"),
    [
        ("Process 7 has 500.00 MiB memory in use. Process 8 has 78.00 GiB", "another library"),
        ("Process 7 has 65.00 GiB memory in use. Process 8 has 13.50 GiB", "End the other processes"),
    ],
)
def test_memory_that_pytorch_does_not_hold_may_be_in_the_same_process(holders, words):
    log = (
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.00 GiB. GPU 0 has a total capacity "
        f"of 79.00 GiB of which 500.00 MiB is free. {holders} memory in use. Of the allocated memory "
        "12.60 GiB is allocated by PyTorch, and 40.00 MiB is reserved by PyTorch but unallocated."
    )
    assert words in trtdebug.diagnose(text=log).incidents[0].causes[0].fixes[0].text
