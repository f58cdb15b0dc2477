"""Python's bindings for the stand-in TensorRT. The guard does not know this name, so its calls are as C++'s.

An engine with the word `faulty` faults at batch 8, and one with `picky` does so unless its input is zeros.
"""

import ctypes
from types import SimpleNamespace

__version__ = "10.16.1"
_WORD = ctypes.c_size_t
_library = ctypes.CDLL("libnvinfer.so.10")
_library.createInferRuntime_INTERNAL.restype = _WORD
_driver = ctypes.CDLL("libcuda.so.1")
_WIDTHS = {"image": 4, "scores": 100}
_UNMAPPED = 0x5000 << 32


def _call(owner, slot, *arguments, result=ctypes.c_bool):
    method = _WORD.from_address(_WORD.from_address(owner).value + 8 * slot).value
    return ctypes.CFUNCTYPE(result, *[ctypes.c_void_p] * (1 + len(arguments)))(method)(owner, *arguments)


def _named(name):
    return lambda *_: SimpleNamespace(name=name)


class Logger:
    WARNING = 0

    def __init__(self, _): ...


class Runtime:
    def __init__(self, _):
        self._own = _library.createInferRuntime_INTERNAL(None, 0)

    def deserialize_cuda_engine(self, plan):
        return (
            None
            if b"damaged" in plan
            else ICudaEngine(_call(self._own, 3, plan, len(plan), result=_WORD), plan)
        )


class ICudaEngine:
    num_io_tensors, num_optimization_profiles = 2, 1
    get_tensor_dtype, get_tensor_format, get_tensor_location = map(_named, ("FLOAT", "LINEAR", "DEVICE"))

    def __init__(self, own, plan):
        self._own, self.plan = own, plan

    def create_execution_context(self):
        return IExecutionContext(_call(self._own, 5, result=_WORD), self)

    create_execution_context_without_device_memory = create_execution_context

    def get_tensor_name(self, index):
        return list(_WIDTHS)[index]

    def get_tensor_mode(self, name):
        return SimpleNamespace(name="INPUT" if name == "image" else "OUTPUT")

    def get_tensor_shape(self, name):
        return -1, _WIDTHS[name]

    def get_tensor_profile_shape(self, *_):
        return [(batch, 4) for batch in (1, 4, 8)]

    def get_tensor_vectorized_dim(self, *_):
        return -1

    def get_tensor_components_per_element(self, *_):
        return 1

    def is_shape_inference_io(self, _):
        return False


class IExecutionContext:
    active_optimization_profile = property(lambda _: 0)

    def __init__(self, own, engine):
        self._own, self.engine, self._batch = own, engine, -1

    def set_input_shape(self, name, shape):
        self._batch = shape[0]
        return name == "image" and _call(self._own, 21, b"image", (ctypes.c_int64 * 9)(2, *shape))

    def get_tensor_shape(self, name):
        return self._batch, _WIDTHS[name]

    def set_tensor_address(self, name, address):
        return _call(self._own, 24, name.encode(), address)

    def get_tensor_address(self, name):
        return _call(self._own, 25, name.encode(), result=_WORD)

    def get_output_allocator(self, _):
        return None

    def execute_async_v3(self, stream):
        first, plan = ctypes.c_int(), self.engine.plan
        if b"picky" in plan:
            _driver.cuMemcpyDtoH_v2(
                ctypes.byref(first), _WORD(_call(self._own, 25, b"image", result=_WORD)), 4
            )
        if self._batch == 8 and (b"faulty" in plan or first.value):
            _call(self._own, 26, None, _UNMAPPED)
        return _call(self._own, 37, stream)
