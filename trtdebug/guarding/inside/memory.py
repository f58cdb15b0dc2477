"""What the program has allocated: the driver's view, narrowed by what the allocators were seen to do."""

from __future__ import annotations

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Any

from ...observations import Origin, OriginKind
from . import sites
from .driver import Driver
from .faults import Buffer

_REMEMBERED_POINTERS = 16384


class Block:
    """Memory that was handed to the program."""

    kind: OriginKind = "plain"
    on_host = False
    shape: tuple[int, ...] | None = None
    itemsize = 1
    freed: sites.Site | None = None

    def __init__(self, start: int, size: int, site: sites.Site) -> None:
        self.start, self.size, self.site = start, size, site

    def alive(self) -> bool:
        return self.freed is None

    def current(self) -> bool:
        """Is this still the last word on its addresses, or may something unseen have taken them?"""
        return True

    def origin(self) -> Origin:
        return Origin(self.kind, sites.stack(self.site), sites.stack(self.freed or ()))


class DriverBlock(Block):
    """A block in one of the driver's allocations, which may also be freed out of the guard's sight."""

    def __init__(self, start: int, size: int, site: sites.Site, driver: Driver) -> None:
        super().__init__(start, size, site)
        self._driver = driver
        self._unchanged = driver.unchanged(start)
        self._of_graph = not driver.region_id(start)  # it is mapped anew at each launch

    def alive(self) -> bool:
        return self.freed is None and (self._of_graph or self._unchanged())

    def current(self) -> bool:
        return self._unchanged() or not self._driver.region_id(self.start)


class Ledger:
    """Blocks by address. A new one replaces those that it overlaps."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._blocks: dict[int, Block] = {}
        self._lock = threading.RLock()

    def add(self, block: Block) -> None:
        with self._lock:
            below = self.find(block.start)
            low = bisect_left(self._starts, below.start if below else block.start)
            high = bisect_left(self._starts, block.start + block.size)
            replaced = self._starts[low:high]
            self._starts[low:high] = [block.start]
            gone = [self._blocks.pop(start, None) for start in replaced]
            self._blocks[block.start] = block
        del gone  # their finalisers run outside the lock

    def find(self, address: int) -> Block | None:
        block = self._blocks.get(address)
        if block is None:
            with self._lock:
                index = bisect_right(self._starts, address)
                block = self._blocks.get(self._starts[index - 1]) if index else None
        return block if block and address < block.start + block.size else None


class Memory:
    """Tells what is at an address."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.blocks = Ledger()
        self.pools: list[Callable[[int], Block | None]] = []  # slow searches, for `ask_pools`
        self._in_no_pool: set[int] = set()
        self._pointers: dict[int, tuple[int, Block]] = {}
        self._older_pointers = self._pointers
        self._on_host: dict[int, Block] = {}  # the latest block that each host address was taken from

    def forget(self) -> None:
        """Drop what may have changed while the guard was off."""
        self.blocks, self.pools, self._in_no_pool = Ledger(), [], set()
        self._pointers = self._older_pointers = {}
        self._on_host = {}

    def handed(self, pointer: int, block: Block) -> None:
        """Tie the very int object that the program receives to its block.

        Allocators give a freed address out again at once, so its value cannot say which block was meant.
        """
        if len(self._pointers) >= _REMEMBERED_POINTERS:
            self._older_pointers, self._pointers = self._pointers, {}
            self._on_host = {at: one for at, one in self._older_pointers.values() if one.on_host}
        self._pointers[id(pointer)] = pointer, block
        if block.on_host:
            self._on_host[pointer] = block

    def source(self, pointer: Any) -> Block | None:
        """Return the block that this pointer object came from."""
        entry = self._pointers.get(id(pointer)) or self._older_pointers.get(id(pointer))
        return entry[1] if entry else None

    def find(self, address: int) -> Block | None:
        """Return the latest block at an address."""
        block = self.blocks.find(address)
        return block if block and block.current() else None

    def ask_pools(self, address: int) -> Block | None:
        """Find a pool's block that the guard did not see handed out, as before a guarded block began."""
        region = self.driver.region(address) if self.pools else None
        if region is None or region.kind != "device" or region.id in self._in_no_pool:
            return None
        block = next(filter(None, (search(address) for search in self.pools)), None)
        if block is None:
            self._in_no_pool.add(region.id)
        return block

    def successor(self, block: Block | None, address: int, maybe_dead: bool = False) -> Block | None:
        """Return a live block that has taken a dead one's place, or else that one.

        Programs skip binding a new buffer whose address equals the old one's, and are right to.
        """
        if block is None or (block.alive() and not maybe_dead):
            return block
        latest = self._on_host.get(address) if block.on_host else self.find(address)
        return latest if latest and latest.start == block.start and latest.alive() else block

    def describe(self, address: int, block: Block | None) -> Buffer:
        """Join a block, if one is known, with what the driver says."""
        if not address:
            return Buffer(0, "null")
        region = self.driver.region(address)
        if block is None:
            if region is None:
                return Buffer(address, "host")
            return Buffer(
                address, region.kind, region.start, region.size, None, 1, region.device, region.context
            )
        if not block.alive():
            return Buffer(address, "freed", origin=block.origin)
        # A block that the driver does not know may be a graph's, which is mapped only at its launch.
        kind = region.kind if region else "host" if block.on_host else "device"
        device, context = (region.device, region.context) if region else (None, 0)
        return Buffer(
            address, kind, block.start, block.size, block.shape, block.itemsize, device, context, block.origin
        )
