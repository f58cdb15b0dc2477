"""An overrun changes the neighbouring buffer, and no error appears.

Small allocations lie side by side, so a write past one is a valid write to the next. Even memcheck
misses it unless it pads the allocations.
"""

import numpy as np
from cuda.bindings import runtime

from trtdebug.scenarios.harness.gpu import FLOAT, check, download, launch, load, upload, verify

EXPECTED = {
    "group": "Buffers",
    "cause": "buffer-too-small",
    "tool": "memcheck",
    "outcomes": {"native": "wrong result", "guard": "listed", "fence": "listed", "memcheck": "named"},
}

DETECTIONS, FEATURES = 9, 16

kernel = load("score.cu")
features = check(runtime.cudaMalloc(8 * FEATURES * FLOAT))
# fix: features = check(runtime.cudaMalloc(DETECTIONS * FEATURES * FLOAT))
weights = np.ones(128, np.float32)
neighbour = upload(weights)
launch(kernel, DETECTIONS, FEATURES, features)
verify(download(neighbour, weights.size), weights)
