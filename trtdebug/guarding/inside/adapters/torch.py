"""Learns which storage a `data_ptr()` came from, since the driver knows only the pool's whole segment."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ....observations import Gap, Origin
from .. import sites
from ..memory import Block
from ..session import Guard

_MOST_TENSORS = 8192
_MOST_SNAPSHOTS = 256  # each walks the whole pool, which a long loop must not pay for


class _Tensor(Block):
    """A block of PyTorch's."""

    def origin(self) -> Origin:
        return Origin("pytorch" if self.alive() else "pytorch-collected", sites.stack(self.site))


class _Storage(_Tensor):
    """A tensor's storage, held weakly. A weak reference to the tensor itself would miss its views."""

    def __init__(self, tensor: Any, storage: Any, address: int) -> None:
        super().__init__(storage.data_ptr(), storage.nbytes(), sites.here())
        self.address = address
        self.on_host = not tensor.is_cuda
        self.shape, self.itemsize = tuple(tensor.shape), tensor.element_size()
        # One that cannot be resized may be borrowed, through DLPack or NumPy, and outlive the tensor.
        self.owned = storage.resizable()
        self._revive, self._forget = storage._new_with_weak_ptr, storage._free_weak_ref
        self._weak = storage._weak_ref()

    def __del__(self) -> None:
        if hasattr(self, "_weak"):
            self._forget(self._weak)

    def alive(self) -> bool:
        if not self.owned:
            return True
        storage = self._revive(self._weak)
        return storage is not None and storage.data_ptr() == self.start and storage.nbytes() == self.size

    def current(self) -> bool:
        return self.alive()


def attach(guard: Guard, torch: Any) -> None:
    searches = iter(range(_MOST_SNAPSHOTS))

    def search(address: int) -> Block | None:
        if not torch.cuda.is_initialized() or torch.cuda.get_allocator_backend() != "native":
            return None
        return None if next(searches, None) is None else block_in(torch.cuda.memory_snapshot(), address)

    if hasattr(torch.Tensor, "untyped_storage"):
        guard.wrap(torch.Tensor, "data_ptr", _recording, guard, torch)
        guard.memory.pools.append(search)
    else:
        guard.note(Gap("old-pytorch"))


def block_in(segments: list[dict[str, Any]], address: int) -> Block | None:
    """Find an address in a memory snapshot."""
    for segment in segments:
        start = segment["address"]
        for entry in segment["blocks"] if 0 <= address - start < segment["total_size"] else ():
            if address < start + entry["size"]:
                block = _Tensor(start, entry.get("requested_size", entry["size"]), ())
                block.freed = None if entry["state"] == "active_allocated" else ()
                return block
            start += entry["size"]
    return None


def _recording(original: Callable[[Any], int], guard: Guard, torch: Any) -> Callable[[Any], int]:
    memory = guard.memory
    plain = torch.Tensor, torch.nn.Parameter
    seen: dict[tuple[int, int], _Storage] = {}

    def record(tensor: Any, storage: Any, address: int) -> _Storage:
        if len(seen) >= _MOST_TENSORS:
            seen.clear()
        block = seen[storage._cdata, address] = _Storage(tensor, storage, address)
        if block.owned or block.on_host:
            memory.handed(address, block)
        if block.owned and not block.on_host:
            memory.blocks.add(block)
        return block

    def data_ptr(tensor: Any) -> int:
        address = original(tensor)
        if not address or type(tensor) not in plain:
            return address
        try:
            storage = tensor.untyped_storage()
            block = seen.get((storage._cdata, address))
            if block is None or block.size != storage.nbytes():
                block = record(tensor, storage, address)
            return block.address  # the same object each time, so a loop's binding is seen to be unchanged
        except Exception as error:
            guard.failed(error)
            return address

    guard.safely(_hide_from_compiler, torch, data_ptr, record, _Storage.__init__)
    return data_ptr


def _hide_from_compiler(torch: Any, *functions: Callable[..., Any]) -> None:
    """torch.compile would try to compile these when it meets them after a graph break."""
    frames: Any = getattr(getattr(torch._C, "_dynamo", None), "eval_frame", None)
    for function in functions if frames else ():
        if hasattr(frames, "set_code_exec_strategy"):
            skip = frames._FrameAction.SKIP
            frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
        else:
            frames.skip_code(function.__code__)
