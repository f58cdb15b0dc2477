"""A remedy that the program prints with its error is quoted, as its words."""

import pytest

import trtdebug

ERROR = "ValueError: Failed to find a kernel that can implement the FP8 linear layer. Reasons:"
REMEDY = "To use the slow kernel, please set APP_SLOW_KERNEL=1."
LOGGER = "ERROR 01-02 03:04:05 [core.py:9] "
FILLER = "The kernel has a reason. " * 12


def quotes(text):
    notes = trtdebug.diagnose(text=text + "\n").incidents[0].notes
    return [(note.line, note.text.split('"')[1]) for note in notes if "itself says" in note.text]


@pytest.mark.parametrize(
    "remedy",
    [
        REMEDY,
        "Set APP_SLOW_KERNEL=1 to go on.",
        "You can pass --slow (e.g. with --batch 0.5) instead.",
        "Consider giving the job more memory.",
        "To fix this, convert the model again.",
        "Workaround: pin the older release",
    ],
)
@pytest.mark.parametrize("prefix", ["", LOGGER])
def test_a_remedy_below_the_error_is_quoted_with_its_line(prefix, remedy):
    assert quotes(f"{prefix}{ERROR}\n{prefix}\n{prefix}One kernel is off. {remedy}") == [(3, remedy)]


def test_a_remedy_in_the_error_is_quoted_only_if_the_report_would_cut_the_line():
    assert quotes(f"{ERROR} {FILLER}{REMEDY} {FILLER}") == [(1, REMEDY)]
    assert quotes(f"{ERROR} None. {REMEDY}") == []


@pytest.mark.parametrize(
    "below",
    [
        "For debugging consider passing CUDA_LAUNCH_BLOCKING=1",
        "Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.",
        "If memory is reserved, try setting PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
        "Set the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.",
        'Set TORCH_LOGS="+dynamo" and TORCHDYNAMO_VERBOSE=1 for more information',
        "Please use one of these:",
        "old_call is deprecated. Please use new_call.",
        f"INFO 01-02 03:04:06 [other.py:1] {REMEDY}",
        f"$ python other.py\n{REMEDY}",
        f"{'Words. ' * 66}{REMEDY}",
    ],
)
def test_stock_lines_other_messages_and_half_sentences_are_not(below):
    assert quotes(f"{ERROR}\n{below}") == []


def test_the_remedy_is_never_given_as_a_command():
    found = trtdebug.diagnose(text=f"{ERROR}\n{REMEDY}\n").incidents[0]
    assert "APP_SLOW" not in str((found.causes, found.next_step))
