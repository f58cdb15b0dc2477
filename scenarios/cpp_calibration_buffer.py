"""A C++ calibrator's buffer is sized for another network.

The class was copied from the MNIST sample, and its buffer still holds images of 28 by 28. The copy into it
fails with error 1, which CUDA 10.0 and earlier number 11.
"""

EXPECTED = {
    "group": "Buffers",
    "cause": "buffer-too-small",
    "tool": "guard",
    "outcomes": {"guard": "named", "fence": "named", "memcheck": "named"},
    "program": "calibrator.cu",
}
