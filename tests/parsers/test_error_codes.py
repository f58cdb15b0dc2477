import pytest

import trtdebug


def readings(text):
    return [
        (code.family, code.number, code.symbol)
        for code in trtdebug.diagnose(text=text).incidents[0].root.codes
    ]


@pytest.mark.parametrize(
    ("line", "family", "number", "symbol"),
    [
        ("Cuda failure: 700", "runtime", 700, "cudaErrorIllegalAddress"),
        ("Cuda failure: 77Aborted (core dumped)", "runtime", 77, "cudaErrorIllegalAddress"),
        (
            "a.cpp (4) - Cuda Error in free: 4 (unspecified launch failure)",
            "runtime",
            4,
            "cudaErrorLaunchFailure",
        ),
        (
            "a.cpp (4) - Cuda Error in free: 4 (driver shutting down)",
            "runtime",
            4,
            "cudaErrorCudartUnloading",
        ),
        ("a.cpp (9) - Cudnn Error in execute: 7", "cudnn", 7, "CUDNN_STATUS_MAPPING_ERROR"),
        ("cuDNN error: 3000", "cudnn", 3000, "CUDNN_STATUS_NOT_SUPPORTED"),
        (
            "Check failed: status == CUDNN_STATUS_SUCCESS (8 vs. 0)",
            "cudnn",
            8,
            "CUDNN_STATUS_EXECUTION_FAILED",
        ),
        (
            "Check failed: status == CUBLAS_STATUS_SUCCESS (13 vs. 0)",
            "cublas",
            13,
            "CUBLAS_STATUS_EXECUTION_FAILED",
        ),
        ("Error Code 1: Cuda Runtime (out of memory)", "runtime", 2, "cudaErrorMemoryAllocation"),
        (
            "Error Code 1: Myelin (Final synchronize failed (700))",
            "driver",
            700,
            "CUDA_ERROR_ILLEGAL_ADDRESS",
        ),
        ("[E] [TRT] Error Code 4: Internal Error (something new)", "tensorrt", 4, "kINVALID_CONFIG"),
        ("cuInit failed: 100", "driver", 100, "CUDA_ERROR_NO_DEVICE"),
        ("LogicError: cuMemcpyDtoH failed: launch failed", "driver", 719, "CUDA_ERROR_LAUNCH_FAILED"),
        ("Failed to launch scale (error code invalid argument)!", "runtime", 1, "cudaErrorInvalidValue"),
        (
            "<<acme>> stage=3 said cudaErrorMisalignedAddress, bye",
            "runtime",
            716,
            "cudaErrorMisalignedAddress",
        ),
        ("<<acme>> an illegal memory access was encountered", "runtime", 700, "cudaErrorIllegalAddress"),
        ("Process finished with exit code -1073741819", "windows", 0xC0000005, "STATUS_ACCESS_VIOLATION"),
        ("app.exe exited with code 3221225781", "windows", 0xC0000135, "STATUS_DLL_NOT_FOUND"),
        ("Process finished with exit code 139", "signal", 11, "SIGSEGV"),
        ("NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.", "xid", 79, "Xid 79"),
        ("NVRM: Xid (PCI:0000:3b:00): 45, Ch 00000002 caused by previous Xid 94", "xid", 94, "Xid 94"),
    ],
)
def test_each_family_keeps_its_own_numbers(line, family, number, symbol):
    assert readings(line) == [(family, number, symbol)]


@pytest.mark.parametrize(
    ("context", "symbols"),
    [
        ("", ["cudaErrorCudartUnloading", "cudaErrorLaunchFailure"]),
        ("CUDA Version: 10", ["cudaErrorCudartUnloading", "cudaErrorLaunchFailure"]),
        ("CUDA Version: 10.0", ["cudaErrorLaunchFailure"]),
        ("CUDA Version: 10.2", ["cudaErrorCudartUnloading"]),
        ("reading /opt/TensorRT-2.1.2/data", ["cudaErrorLaunchFailure"]),
        ("NVIDIA GPU: RTX 4090", ["cudaErrorCudartUnloading"]),
        ("Cuda failure: 77", ["cudaErrorLaunchFailure"]),
    ],
)
def test_a_bare_4_has_two_readings_only_when_nothing_decides(context, symbols):
    assert [symbol for _, _, symbol in readings(f"Cuda failure: 4\n{context}\n")] == symbols


@pytest.mark.parametrize(
    "line",
    [
        "open /dev/video0: invalid argument",
        "cudaMalloc returned 0",
        "CUDA error: no error",
        "Process finished with exit code 0",
        "worker stopped by signal 15",
        "[I] entered checkMacros.cpp::catchCudaError::229",
        "[V] [TRT] Tactic: 0xecc48dbe79 Time: 0.77",
        "validation error 0.77, failed samples 0",
        "    if (status == cudaErrorMemoryAllocation) {",
        '  File "a.py", line 3, in f\n    fail("CUDA error: out of memory")',
        "CUDA kernel errors might be asynchronously reported at some other API call",
    ],
)
def test_lookalikes_raise_no_alarm(line):
    assert trtdebug.diagnose(text=line).incidents == ()


@pytest.mark.parametrize(
    "line", ["CUresult=700", "cudaErr: 700", "cudaStatus = 700", "cudaGetLastError() = 700"]
)
def test_a_printed_variable_is_a_code_unless_it_is_zero(line):
    assert trtdebug.diagnose(text=f"{line}\nTest PASSED\n").verdict == "fault"
    assert trtdebug.diagnose(text=f"{line.replace('700', '0')}\nTest PASSED\n").verdict == "clean"


def test_a_signal_may_be_given_as_a_shells_exit_status():
    (incident,) = trtdebug.diagnose(text="======== Error: Application received signal 139\n").incidents
    assert incident.root.codes[0].symbol == "SIGSEGV"
