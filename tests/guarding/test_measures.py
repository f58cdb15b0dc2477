"""The pure functions that measure."""

import numpy as np
import pytest

from trtdebug import tensor_sizes as sizes
from trtdebug.guarding.inside import values
from trtdebug.guarding.inside.memory import Block, Ledger


def test_tensor_bytes():
    assert sizes.tensor_bytes((), 32) == 4
    assert sizes.tensor_bytes((0, 3), 32) == 0
    assert sizes.tensor_bytes((3, 3), 4) == 5
    assert sizes.tensor_bytes((2, 3, 5, 5), 16, 1, 8) == 2 * 8 * 25 * 2


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_not_finite_agrees_with_numpy(dtype):
    array = np.random.default_rng(0).integers(0, 256, 40_000, np.uint8).view(dtype)
    bad = ~np.isfinite(array)
    assert values.not_finite(array.tobytes(), dtype) == (bad.sum(), bad.argmax())
    assert values.not_finite(array.tobytes(), "int32") == (0, -1)


def test_a_new_block_replaces_those_it_overlaps():
    ledger = Ledger()
    blocks = [Block(start, size, ()) for start, size in ((0, 10), (10, 10), (20, 10), (30, 10), (15, 10))]
    for block in blocks:
        ledger.add(block)
    assert [ledger.find(at) for at in (9, 10, 24, 25, 30, 40)] == [
        blocks[0],
        None,
        blocks[4],
        None,
        blocks[3],
        None,
    ]
