"""Advice speaks to the application that the user runs, and an error is read in its context."""

import subprocess
import sys

import pytest

import trtdebug
from trtdebug.catalog import applications, store

NO_MEMORY = "RuntimeError: CUDA error: out of memory\n"
ILLEGAL_ADDRESS = "RuntimeError: CUDA error: an illegal memory access was encountered\n"
NO_CODE = "RuntimeError: CUDA error: no kernel image is available for execution on the device\n"
ERROR_35 = "CUDA error: CUDA driver version is insufficient for CUDA runtime version\n"
PROGRAMS = [name for name in applications.ids() if not applications.application(name).is_a_library]


def incident(text):
    return trtdebug.diagnose(text=text).incidents[0]


def first(text):
    return incident(text).causes[0]


def sign_of(name):
    return f"starting {store.documents('applications')[name]['signs'][0]} now\n"


def frame(path):
    return f'Traceback (most recent call last):\n  File "{path}", line 9, in forward\n    run()\n'


@pytest.mark.parametrize("name", applications.ids())
def test_too_little_memory_is_met_with_the_application_s_own_setting(name):
    setting = applications.application(name).settings["less-memory"]
    assert any(fix.text.endswith(setting.text) for fix in first(sign_of(name) + NO_MEMORY).fixes)


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("error", [NO_MEMORY, ILLEGAL_ADDRESS, NO_CODE])
def test_whoever_only_configures_a_program_is_not_told_to_change_its_code(name, error):
    cause = first(sign_of(name) + error)
    assert cause.fixes
    for_authors = ("cudaMalloc(", "->", "nvcc ", "trtexec", "threadIdx")
    assert [fix.code for fix in cause.fixes if any(word in fix.code for word in for_authors)] == []


@pytest.mark.parametrize("name", sorted(set(applications.ids()) - {"deepstream"}))  # TensorRT chooses its own
def test_each_application_has_another_attention_back_end(name):
    log = sign_of(name) + "onnxruntime: flash attention\n" * (name == "triton-server") + "flash attention\n"
    fixes = first(log + "ValueError: XFormers does not support head size 72\n").fixes
    assert applications.application(name).settings["attention"].text in [fix.text for fix in fixes]


def test_a_banner_far_above_the_error_names_the_application():
    text = "INFO Initializing a V1 LLM engine (v0.11.0)\n" + "step done\n" * 500 + NO_MEMORY
    assert "--max-model-len" in first(text).fixes[0].text


def test_the_settings_of_what_runs_inside_another_application_are_left_out():
    fixes = first("ollama: loading with ggml\n" + NO_MEMORY).fixes
    hidden = applications.application("llama-cpp").settings["less-memory"]
    assert "OLLAMA_" in fixes[0].code
    assert hidden.text not in " ".join(fix.text for fix in fixes)


def test_an_application_s_own_file_is_not_shown_as_the_user_s_line():
    assert "raised" not in incident(frame("/opt/frigate/frigate/detect.py") + NO_MEMORY).details
    assert "raised" in incident(frame("/home/me/detect.py") + NO_MEMORY).details


def test_the_package_whose_kernel_has_no_code_for_the_gpu_is_named():
    fix = first(frame("/venv/lib/python3.11/site-packages/xformers/ops/fmha.py") + NO_CODE).fixes[0]
    assert "a build of xformers" in fix.text


@pytest.mark.parametrize(
    ("context", "cause"),
    [
        ("", "driver-too-old"),
        ("Driver Version: 440.33.01\ndocker run app\n", "driver-too-old"),
        ("Driver Version: 570.86.15\ndocker run app\n", "no-device-visible"),
    ],
)
def test_an_insufficient_driver_that_is_recent_did_not_reach_the_container(context, cause):
    assert first(context + ERROR_35).id == cause


def test_out_of_memory_under_wsl_may_be_the_host_s():
    assert first("Linux 5.15.90.1-microsoft-standard-WSL2\n" + NO_MEMORY).id == "host-out-of-memory"
    assert first(NO_MEMORY).id == "gpu-out-of-memory"


def test_a_clean_log_loads_no_application():
    program = (
        "import trtdebug; from trtdebug.catalog.applications import application;"
        "trtdebug.diagnose(text='vLLM API server version 1'); print(application.cache_info().currsize)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0\n"


def test_a_mistake_inside_a_ready_made_program_is_met_with_an_update():
    log = frame("/opt/ComfyUI/custom_nodes/a/node.py") + "TypeError: forward() got an unexpected keyword"
    assert first(log).fixes[0].code == "--disable-all-custom-nodes"


def test_the_web_ui_is_told_its_own_options():
    log = frame("D:\\stable-diffusion-webui\\modules\\processing.py") + NO_MEMORY
    assert first(log).fixes[0].code == "--medvram"


def test_a_bare_exit_status_asks_for_the_application_s_own_log():
    log = "Error: llama runner process has terminated: exit status 0xc0000409"
    assert incident(log).next_step == "OLLAMA_DEBUG=1 ollama serve"


def test_a_known_error_of_a_gpu_package_is_not_taken_for_plain_python():
    text = frame("/venv/site-packages/vllm/v1/executor.py") + "TimeoutError: RPC call to load timed out.\n"
    assert "VLLM_EXECUTE_MODEL_TIMEOUT_SECONDS" in first(text).fixes[0].code


@pytest.mark.parametrize("name", ["vllm", "sglang", "ollama", "llama-cpp", "comfyui", "jax"])
@pytest.mark.parametrize(
    "error",
    [
        "ValueError: XFormers does not support sliding windows",
        "RuntimeError: Failed to allocate memory for batch_prefill_tmp_v with size 9 in AlignedAllocator",
        "tensor 'a' data is not within the file bounds, model is corrupted or incomplete",
    ],
)
def test_whoever_has_no_onnx_model_is_not_sent_to_its_tools(name, error):
    found = incident(f"{sign_of(name)}{error}\n")
    steps = [found.next_step, *(fix.code for fix in found.causes[0].fixes)]
    assert found.causes[0].fixes
    assert [step for step in steps if "onnx" in step or ".engine" in step] == []


@pytest.mark.parametrize(
    ("name", "error", "words"),
    [
        ("comfyui", "RuntimeError: CUDA error: invalid argument", "--disable-pinned-memory"),
        ("comfyui", 'ValueError("type fp8e4nv not supported in this architecture.")', "compile node"),
        ("comfyui", "!!! Exception during processing !!! 'NoneType' object is not callable", "quoted line"),
        (
            "comfyui",
            r"FileNotFoundError: [Errno 2] No such file: 'T:\\triton\\0\\a'",
            "long paths",
        ),
        ("sglang", "RuntimeError: Gloo connectFullMesh failed with no error", "GLOO_SOCKET_IFNAME"),
        ("sglang", "RuntimeError: only 9 bytes available in AlignedAllocator", "SGLANG_FLASHINFER_WORKSPACE"),
        ("vllm", "RuntimeError: only 9 bytes available in AlignedAllocator", "VLLM_FLASHINFER_WORKSPACE"),
        ("llama-cpp", "CUDA error: peer access has not been enabled", "--split-mode layer"),
        ("deepstream", "ERROR: failed to build network since there is no model file matched.", "onnx-file"),
        ("onnxruntime", "EPFail: CUDNN_FE failure 11: CUDNN_BACKEND_API_FAILED ; GPU=0", "preload_dlls"),
        ("ultralytics", "AssertionError: export running on CPU but must be on GPU", "device=0"),
    ],
)
def test_the_first_fix_is_the_application_s_own(name, error, words):
    fix = first(f"{sign_of(name)}{error}\n").fixes[0]
    assert words in fix.text + fix.code


def test_a_closing_line_alone_sends_its_reader_to_the_lines_above():
    closing = "RuntimeError: Engine core initialization failed. See root cause above.\n"
    assert "whole log" in first(frame("/venv/site-packages/vllm/v1/engine/utils.py") + closing).fixes[0].text


def test_sglang_s_unbalanced_memory_is_a_fault_unless_it_only_warns():
    words = "The memory capacity is unbalanced. Some GPUs may be occupied by other processes."
    assert first(f"the server stopped with\n{words}\n").id == "gpu-out-of-memory"
    assert trtdebug.diagnose(text=f"[TP1] {words} local_gpu_memory=70.5\n").incidents == ()


def test_error_35_in_a_container_is_open_until_the_driver_is_known():
    log = "docker run app\n" + ERROR_35
    assert first(log).confidence == "possible"
    assert first("Host driver is 570.86.15.\n" + log).id == "no-device-visible"
