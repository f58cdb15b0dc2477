"""Buffers are sized for one batch size and run at a larger one.

Every row after the allocated ones lands in memory that belongs to something else, usually with no
error. The need is an exact multiple of the buffer, which tells this mistake from other wrong sizes.
"""

from cuda.bindings import runtime

from trtdebug.scenarios.harness.gpu import FLOAT, check, download, launch, load, ramp, verify

EXPECTED = {
    "group": "Buffers",
    "cause": "batch-size-mismatch",
    "tool": "memcheck",
    "outcomes": {"guard": "named", "fence": "named", "memcheck": "named"},
}

BATCH = 8
ALLOCATED_BATCH = 1
CLASSES = 5

kernel = load("score.cu")
count = ALLOCATED_BATCH * CLASSES
# fix: count = BATCH * CLASSES
scores = check(runtime.cudaMalloc(count * FLOAT))
print(f"running batch {BATCH}, output shape ({BATCH}, {CLASSES})")
launch(kernel, BATCH, CLASSES, scores)
verify(download(scores, count), ramp(count))
