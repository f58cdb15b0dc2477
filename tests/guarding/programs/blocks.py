"""`with trtdebug.guard():` around calls whose buffers were made before it."""

import os

import cupy
import pytest
import torch
from kit import IMAGE, context_for, execute, fill, malloc, ok, rt

import trtdebug

context, image = context_for(3), malloc(3 * IMAGE)
cupy.empty(1 << 22, "f4")  # leaves a large segment in the pool
array, tensor = cupy.empty((1, 16, 30, 30), "f4"), torch.empty(1, 16, 30, 30, device="cuda")
right = torch.empty(3, 16, 30, 30, device="cuda")
collected = torch.empty(3, 16, 30, 30, device="cuda").data_ptr()
for prob, words in ((array.data.ptr, "batch 1"), (tensor.data_ptr(), "batch 1"), (collected, "collected")):
    with pytest.raises(trtdebug.GuardError, match=words), trtdebug.guard():
        execute(context, image, prob)
prob = right.data_ptr()
with trtdebug.guard(check_outputs=True) as block:
    execute(context, image, prob)
assert block.checked == 1
with trtdebug.guard(fences=True), pytest.raises(trtdebug.GuardError, match="8 bytes past the end"):
    fill(malloc(4000), 1002)
    ok(rt.cudaDeviceSynchronize())
with trtdebug.guard(fences=True), pytest.raises(trtdebug.GuardError, match="16 bytes past the end"):
    tensor = torch.zeros(1000, device="cuda")
    fill(tensor.data_ptr(), 1004)
    torch.cuda.synchronize()
with trtdebug.guard(fences=True), pytest.raises(trtdebug.GuardError, match="memory that was freed"):
    freed = malloc(4000)
    ok(rt.cudaFree(freed))
    fill(freed, 1000)
    rt.cudaDeviceSynchronize()
os._exit(0)  # CUDA is dead, and TensorRT's destructors would abort
