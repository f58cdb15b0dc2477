"""A kernel is given an output that was never allocated.

Natively this is error 700, like any other bad access. A tool shows the address, and one near zero means
a null pointer plus an index.
"""

from cuda.bindings import runtime

from trtdebug.scenarios.harness.gpu import FLOAT, check, download, launch, load, ramp, verify

EXPECTED = {
    "group": "Buffers",
    "cause": "bad-pointer",
    "tool": "memcheck",
    "outcomes": {"native": "listed", "guard": "named", "fence": "named", "memcheck": "named"},
}

CLASSES = 4

kernel = load("score.cu")
scores_bytes = CLASSES * FLOAT
scores = 0
# fix: scores = check(runtime.cudaMalloc(scores_bytes))
launch(kernel, 1, CLASSES, scores)
check(runtime.cudaDeviceSynchronize())
verify(download(scores, CLASSES), ramp(CLASSES))
