"""A C++ program's output buffer is sized for fewer classes than the network has.

The buffer is for 80 classes, and the network writes 91. The extra scores land in whatever memory comes next.
Nothing fails until that memory matters, or is not mapped.
"""

EXPECTED = {
    "group": "Buffers",
    "cause": "buffer-too-small",
    "tool": "guard",
    "outcomes": {"guard": "named", "fence": "listed", "memcheck": "listed"},
    "program": "detector.cu",
}
