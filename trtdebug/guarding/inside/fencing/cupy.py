"""Puts fences around CuPy's arrays, in place of its default pool."""

from __future__ import annotations

from typing import Any

from ....observations import Gap
from .. import sites
from ..memory import DriverBlock
from ..session import Guard
from .fences import waiting


def attach(guard: Guard, cupy: Any) -> None:
    fences, cuda = guard.fences, cupy.cuda
    assert fences
    pool = cupy.get_default_memory_pool()
    if cuda.get_allocator() != pool.malloc:
        guard.note(Gap("own-cupy-allocator"))
        return
    library, unfenced, arrays = fences.library, {}, {}

    def allocate(size: int, _: int) -> int:
        if not guard.driver.context():
            cuda.runtime.free(0)  # makes one
        address: int = library.trtdebug_allocate(size, cuda.get_current_stream().ptr)
        if address:
            block = arrays[address] = DriverBlock(address, size, sites.here(), guard.driver)
            block.kind = "cupy"
            guard.memory.blocks.add(block)
        else:  # the pool raises the error that the program expects, or has room
            memory = pool.malloc(size)
            address = memory.ptr
            unfenced[address] = memory
        return address

    def free(address: int, _: int) -> None:
        if unfenced.pop(address, None) is None:
            arrays.pop(address).freed = sites.here()
            library.trtdebug_free(address)

    def noting(original: Any) -> Any:
        def set_allocator(allocator: Any = None) -> None:
            if allocator not in (fenced, pool.malloc):
                guard.note(Gap("own-cupy-allocator"))
            original(fenced if allocator == pool.malloc else allocator)

        return set_allocator

    fenced = cuda.PythonFunctionAllocator(allocate, free).malloc
    cuda.set_allocator(fenced)
    guard.wrap(cuda, "set_allocator", noting)
    guard.wrap(cuda.Stream.__base__, "synchronize", waiting, fences)
    guard.wrap(cuda.Event, "synchronize", waiting, fences)
    guard.wrap(cuda.runtime, "deviceSynchronize", waiting, fences)
