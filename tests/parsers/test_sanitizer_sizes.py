import pytest

import trtdebug

BASE = 0x7F0000000000


def overrun(allocated_rows, rows, said="", summary="9 errors"):
    """Memcheck's records for a kernel of one block a row and five floats a row."""
    records = (
        "========= Invalid __global__ write of size 4 bytes\n"
        "=========     at score+0x90\n"
        f"=========     by thread ({index % 5},0,0) in block ({index // 5},0,0)\n"
        f"=========     Access to {BASE + 4 * index:#x} is out of bounds\n"
        f"=========     after the nearest allocation at {BASE:#x} of size {20 * allocated_rows} bytes\n"
        "=========\n"
        for index in range(5 * allocated_rows, 5 * rows)
    )
    return trtdebug.diagnose(text=f"{said}{''.join(records)}========= ERROR SUMMARY: {summary}\n").incidents[
        0
    ]


@pytest.mark.parametrize(("allocated", "run"), [(1, 2), (1, 8), (16, 64)])
def test_an_exact_multiple_in_a_run_that_sets_a_batch_is_the_batch(allocated, run):
    incident = overrun(allocated, run, f"running batch {run}\n")
    assert incident.causes[0].id == "batch-size-mismatch"
    assert incident.details["needed"] == str(20 * run)


@pytest.mark.parametrize(("allocated", "run", "said"), [(2, 5, "running batch 5\n"), (5, 10, "")])
def test_otherwise_the_buffer_is_too_small_and_the_batch_is_listed(allocated, run, said):
    causes = [cause.id for cause in overrun(allocated, run, said).causes]
    assert causes[0] == "buffer-too-small"
    assert "batch-size-mismatch" in causes


def test_the_need_is_not_stated_from_a_part_of_the_overrun():
    assert "needed" not in overrun(1, 8, summary="900 errors were not printed").details
    assert "needed" not in overrun(127, 128).details  # ends at 2,560, where the next allocation begins


def test_a_second_block_with_no_mask_is_not_a_missing_row():
    log = (
        "========= Invalid __global__ read of size 16 bytes\n"
        "=========     at scale+0x90\n"
        "=========     by thread (119,0,0) in block (1,0,0)\n"
        f"=========     Access to {BASE + 6000:#x} is out of bounds\n"
        f"=========     and is 1 bytes after the nearest allocation at {BASE:#x} of size 6,000 bytes\n"
    )
    assert trtdebug.diagnose(text=log).incidents[0].causes[0].id == "kernel-out-of-bounds"
