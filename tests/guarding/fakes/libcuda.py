"""The driver's C functions, on host memory, called with the same ctypes arguments as the real ones."""

import ctypes
import itertools
import mmap
from types import SimpleNamespace

PAGE = 1 << 16
PRIMARY = 0x1000
_FIELDS = {1: "context", 2: "type", 7: "id", 8: "managed", 9: "device", 11: "start", 12: "size"}


def _plain(argument):
    if hasattr(argument, "_obj"):  # byref
        return argument._obj
    return (argument.value or 0) if isinstance(argument, ctypes._SimpleCData) else argument


class Libcuda:
    """A function that is not written here succeeds and does nothing."""

    def __init__(self):
        self._heap = mmap.mmap(-1, 1 << 28)
        self._next = -(-ctypes.addressof(ctypes.c_char.from_buffer(self._heap)) // PAGE) * PAGE
        self._ids = itertools.count(1)
        self._spare = {}
        self.regions = {}
        self.contexts = [PRIMARY]
        self.capturing = set()
        self.calls = []
        self.dead = False
        self.full = False
        self.pageable = False

    def __getattr__(self, name):
        def function(*arguments):
            self.calls.append(name)
            work = getattr(type(self), "_" + name.split("_")[0], None)
            return (work and work(self, *map(_plain, arguments))) or 0

        return function

    def take(self, size):
        address, self._next = self._next, self._next + -(-size // PAGE) * PAGE
        return address

    def enter(self, start, size, **fields):
        usual = {"type": 2, "managed": 0, "device": 0, "context": self.contexts[-1]}
        self.regions[start] = SimpleNamespace(
            start=start, size=size, id=next(self._ids), **{**usual, **fields}
        )
        return start

    def malloc(self, size, **fields):
        """Like CUDA, this gives a freed address out again at once."""
        return self.enter(self._spare.pop(size, None) or self.take(size), size, **fields)

    def free(self, address):
        self._spare[self.regions.pop(address).size] = address

    def around(self, address):
        return next((one for one in self.regions.values() if 0 <= address - one.start < one.size), None)

    def kernel_writes(self, address, size):
        if self.around(address) and self.around(address + size - 1):
            ctypes.memset(address, 1, size)
        else:
            self.dead = True

    def _cuPointerGetAttributes(self, count, questions, places, address):
        region = self.around(address)
        places = ctypes.cast(places, ctypes.POINTER(ctypes.POINTER(ctypes.c_uint64)))
        for index, question in enumerate(questions):
            places[index][0] = getattr(region, _FIELDS[question], 0)

    def _cuPointerGetAttribute(self, value, question, address):
        return self.around(address).context != self.contexts[-1]

    def _cuCtxGetCurrent(self, context):
        context.value = self.contexts[-1]

    def _cuCtxPushCurrent(self, context):
        self.contexts.append(context)

    def _cuCtxPopCurrent(self, context):
        self.contexts.pop()

    def _cuDevicePrimaryCtxGetState(self, device, flags, active):
        active.value = 1

    def _cuDevicePrimaryCtxRetain(self, context, device):
        context.value = PRIMARY

    def _cuDeviceGetAttribute(self, value, attribute, device):
        value.value = attribute == 102 or (attribute == 88 and self.pageable)

    def _cuDeviceGetCount(self, count):
        count.value = 1

    def _cuDeviceTotalMem(self, total, device):
        total.value = 1 << 26

    def _cuStreamIsCapturing(self, stream, state):
        state.value = stream in self.capturing

    def _cuStreamGetCtx(self, stream, context):
        context.value = PRIMARY

    def _cuStreamSynchronize(self, stream):
        return 700 * self.dead

    def _cuCtxSynchronize(self):
        assert not self.capturing, "this would ruin the capture"
        return 700 * self.dead

    def _cuMemcpyAsync(self, destination, source, size, stream):
        ctypes.memmove(destination, source, size)

    def _cuMemsetD8Async(self, address, value, size, stream):
        ctypes.memset(address, value, size)

    def _cuMemAlloc(self, address, size):
        address.value = 0 if self.full else self.malloc(size)
        return 2 * self.full

    def _cuMemFree(self, address):
        self.free(address)

    def _cuMemGetAllocationGranularity(self, page, properties, option):
        page.value = PAGE

    def _cuMemCreate(self, *arguments):
        return 2 * self.full

    def _cuMemAddressReserve(self, base, size, *rest):
        base.value = self.take(size)

    def _cuMemMap(self, base, size, *rest):
        self.enter(base, size, context=0)

    def _cuMemUnmap(self, base, size):
        del self.regions[base]

    def _cuMemHostRegister(self, array, size, flags):
        self.enter(ctypes.addressof(array), size, type=1)

    def _cuMemHostGetDevicePointer(self, address, array, flags):
        address.value = ctypes.addressof(array)

    def _cuLaunchKernel(self, kernel, rows, *rest):
        """canary.ptx."""
        table = (ctypes.c_uint64 * (3 * rows)).from_address(ctypes.c_uint64.from_address(rest[-2][0]).value)
        canary = ctypes.c_uint8.from_address(rest[-2][1]).value
        for row in range(0, 3 * rows, 3):
            start, end = table[row : row + 2]
            if start and set(ctypes.string_at(start - 512, 512) + ctypes.string_at(end, -end % 512)) != {
                canary
            }:
                table[row + 2] = table[2] = 1
