"""What a reporter states is used, questioned, and not asked for again."""

import pytest

import trtdebug

NO_CODE = "main.cu:12 CUDA error: no kernel image is available for execution on the device\n"


def facts_of(text):
    return {name: value for name, value in trtdebug.diagnose(text=text).environment.items() if value}


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        (
            "Hi, I am using an RTX 3060 with CUDA 11.8 and driver 535.",
            {"gpu": "GeForce RTX 3060", "cuda": "11.8", "driver": "535"},
        ),
        ("It crashes on my Jetson Nano.", {"gpu": "Jetson Nano"}),
        (
            "- GPU: 2x A100 80GB\n- CUDA: 12.2\n**TensorRT**: 8.6.1",
            {"gpu": "A100", "cuda": "12.2", "tensorrt": "8.6.1"},
        ),
        ("I have a Tesla T4. It works on my RTX 4090.", {"gpu": "Tesla T4"}),
        ("I use cuda:0 for this.", {}),
        ("Do I use CUDA 12.1 for an RTX 3060?", {}),
        ("I use CUDA 11.8.\nCUDA Version: 12.4", {"cuda": "12.4"}),
    ],
)
def test_facts_in_a_sentence_or_a_short_field(text, facts):
    assert facts_of(text) == facts


def test_a_gpu_in_a_sentence_gives_the_exact_flag():
    cause = trtdebug.diagnose(text=f"I have a GTX 1080 and get this.\n{NO_CODE}").incidents[0].causes[0]
    assert cause.fixes[0].code == "-gencode arch=compute_61,code=sm_61"


@pytest.mark.parametrize(
    ("field", "facts"),
    [
        ("CUDA Version: 440.33", {"driver": "440.33"}),
        ("CUDA Version: 8.6", {"compute_capability": "8.6"}),
        ("TensorRT Version: 22.12", {"container": "22.12"}),
    ],
)
def test_a_number_in_the_wrong_field_is_questioned(field, facts):
    assert facts_of(field) == facts
    assert "cannot be right" in trtdebug.render(trtdebug.diagnose(text=f"{field}\n{NO_CODE}"))


def test_tensorrt_is_asked_about_only_where_the_log_shows_it():
    plain, of_tensorrt = (trtdebug.diagnose(text=prefix + NO_CODE) for prefix in ("", "[TRT] [E] "))
    assert (plain.missing, of_tensorrt.missing[0]) == (("cuda", "gpu", "driver"), "tensorrt")
    assert [step for step in trtdebug.diagnose(text="hello\n").collect if "trtexec" in step.code] == []


LIBRARY_FRAME = (
    '  File "/venv/lib/python3.11/site-packages/torch/nn/module.py", line 9, in call\n    return f(x)\n'
)
TRACEBACK = (
    'Traceback (most recent call last):\n  File "train.py", line 90, in <module>\n    main()\n'
    '  File "train.py", line 44, in main\n    loss = model(batch)\n           ^^^^^^^^^^^^\n'
    f"{LIBRARY_FRAME * 20}torch.OutOfMemoryError: CUDA out of memory.\n"
)


@pytest.mark.parametrize("prefix", ["", "[rank0]: ", "ERROR 01-02 03:04:05 [core.py:7] "])
@pytest.mark.parametrize("filler", [0, 20_000])
def test_a_traceback_gives_the_users_innermost_line(prefix, filler):
    text = "step done\n" * filler + "".join(prefix + line for line in TRACEBACK.splitlines(keepends=True))
    report = trtdebug.render(trtdebug.diagnose(text=text))
    assert report.splitlines()[1] == "  raised     train.py:44   loss = model(batch)"


def test_a_traceback_of_libraries_alone_gives_no_line():
    text = (
        TRACEBACK.rpartition("torch.Out")[0]
        + f"KeyError: 1\n\nTraceback (most recent call last):\n{LIBRARY_FRAME}RuntimeError: {NO_CODE}"
    )
    root = next(each.root for each in trtdebug.diagnose(text=text).incidents if each.root.codes)
    assert "raised" not in root.details
