"""Launch one tiny kernel through the CUDA driver. The collector carries this file: keep to Python 3.5."""

import ctypes as c
import os

PTX = b""".version %s .target %s .address_size 64
.visible .entry answer(.param .u64 out) { .reg .u64 p; .reg .u32 v;
ld.param.u64 p, [out]; cvta.to.global.u64 p, p; mov.u32 v, 42; st.global.u32 [p], v; ret; }"""


def say(key: str, value: object) -> None:
    print("trtdebug-fact launch", key, value, flush=True)


def launch(cuda: c.CDLL) -> None:
    def call(name: str, *arguments: object) -> None:
        say("call", name)
        status = getattr(cuda, name)(*arguments)
        if status:
            say("result", status)
            raise SystemExit

    version, device, major, minor, value = (c.c_int() for _ in range(5))
    context, module, kernel, memory = (c.c_void_p() for _ in range(4))
    name = c.create_string_buffer(256)
    call("cuDriverGetVersion", c.byref(version))
    say("driver_cuda", ".".join(map(str, divmod(version.value // 10, 100))))
    call("cuInit", 0)
    call("cuDeviceGet", c.byref(device), 0)
    call("cuDeviceGetName", name, len(name), device)
    call("cuDeviceGetAttribute", c.byref(major), 75, device)
    call("cuDeviceGetAttribute", c.byref(minor), 76, device)
    say("name", name.value.decode())
    say("capability", str(major.value) + "." + str(minor.value))
    for feature, attribute in (("virtual_memory", 102), ("memory_pools", 115)):
        if not cuda.cuDeviceGetAttribute(c.byref(value), attribute, device):  # an old driver knows neither
            say(feature, value.value)
    call("cuDevicePrimaryCtxRetain", c.byref(context), device)
    call("cuCtxSetCurrent", context)
    target = (b"4.0", b"sm_50") if major.value >= 5 else (b"3.2", b"sm_30")
    call("cuModuleLoadData", c.byref(module), PTX % target)
    call("cuModuleGetFunction", c.byref(kernel), module, b"answer")
    call("cuMemAlloc_v2", c.byref(memory), c.c_size_t(4))
    call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, (c.c_void_p * 1)(c.addressof(memory)), None)
    call("cuMemcpyDtoH_v2", c.byref(value), memory, c.c_size_t(4))
    say("result", "ok" if value.value == 42 else "wrong")


if __name__ == "__main__":
    os.environ.pop("CUDA_DISABLE_PTX_JIT", None)
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    try:
        launch(c.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1"))
    except OSError as error:
        say("unloadable", error)
