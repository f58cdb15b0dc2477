import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from importlib.resources import files

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from trtdebug import InputError, diagnose, render
from trtdebug.model import Code, Event, Line, Note, RunInfo, Series, Table
from trtdebug.report.data import diagnosis_data
from trtdebug.report.destination import Destination
from trtdebug.report.escaping import markdown_text
from trtdebug.report.rendering.document import ISSUE_LIMIT, render_document

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
NASTY = "<script>alert(1)</script> ``` | **b** [x](y) <img src=z> </details> @octocat #12 \x1b[2J\x9b \u202e"
RUN = RunInfo("memcheck", ("compute-sanitizer", "./my app"), {"CUDA_LOG_FILE": "stderr"}, 139, 1.25)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.outside_code, self.depth = [], "", "", 0
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.depth += tag == "code"

    def handle_endtag(self, tag):
        self.depth -= tag == "code"

    def handle_data(self, data):
        self.text += data
        self.outside_code += " " if self.depth else data

    def names(self):
        return [tag for tag, _ in self.tags]


@pytest.fixture
def everything(diagnosis, incident):
    """A diagnosis with `text` in each place that a log can reach."""

    def build(text):
        fault = incident(text, text, details={"kernel": text}, notes=(Note(text, text, 3),), command=text)
        return diagnosis(
            fault,
            incident(text, text, root=Event("error", text, text=text)),
            environment={"tensorrt": text, "cuda": None, "gpu": text, "driver": None},
            tables=(Table(text, (text, "b"), ((text, text),)),),
            series=(Series(text, text, (1.0, 2.0), text),),
            run=RUN._replace(command=(text,), checked=(text,)),
        )

    return build


def test_text_has_the_verdict_the_line_the_cause_and_what_to_type(diagnosis):
    assert render(diagnosis()) == (
        "fault: a copy during INT8 calibration was refused\n"
        "\n"
        "  putty.log:14  ERROR: engine.cpp (404) - Cuda Error in commonEmitTensor: 11\n"
        "                4 later errors follow from it, ending in 77 (cudaErrorIllegalAddress) on line 19\n"
        "\n"
        "likely: a buffer is smaller than the tensor it holds [buffer-too-small]\n"
        "  why   the FP32 run passed (line 8)\n"
        "  fix   Size each buffer from the network.\n"
        "        trtdebug inspect model.engine --load\n"
        "also possible: batch-size-mismatch\n"
        "\n"
        "next: trtdebug run -- ./sample_int8 googlenet\n"
    )


def test_verbose_text_adds_the_rest(diagnosis, incident):
    fault = incident(details={"address": "0x7f00"}, notes=(Note("Error 11 is old."),))
    found = diagnosis(fault, notes=(Note("Harmless: a warning", "putty.log", 3),))
    rest = ("trtdebug repro", "0x7f00", "Error 11 is old", "Harmless", "TensorRT 5.0.2.6", "missing: CUDA")
    assert [part for part in rest if part in render(found)] == []
    assert [part for part in rest if part not in render(found, verbose=True)] == []


def test_the_users_own_lines_stand_under_the_verdict(diagnosis, incident):
    details = {
        "allocated": "app.cpp:30   cudaMalloc(&dOut, outBytes);",
        "raised": "run.py:7   sync()",
        "called": "app.cpp:44   ctx->enqueueV3(s);",
        "layer": "conv1",
    }
    found = diagnosis(incident(details=details))
    assert render(found).splitlines()[1:5] == [
        "  layer      conv1",
        "  called     app.cpp:44   ctx->enqueueV3(s);",
        "  allocated  app.cpp:30   cudaMalloc(&dOut, outBytes);",
        "",
    ]
    assert render(found, verbose=True).count("enqueueV3") == 1


def test_a_further_fault_takes_one_line(diagnosis, incident):
    root = Event("error", "it broke", file="putty.log", line=40, text="broken")
    text = render(diagnosis(incident(), incident(summary="it broke", root=root)))
    assert text.endswith("googlenet\n\nalso: it broke (line 40) [buffer-too-small]\n")


def test_a_terminal_gets_colour_and_wrapped_prose_but_whole_commands(diagnosis):
    data = diagnosis_data(diagnosis())
    coloured = render_document("report", data, Destination(colour=True, width=41))
    assert coloured.startswith("\x1b[1;31mfault:\x1b[0m")
    lines = re.sub(r"\x1b\[[\d;]+m", "", coloured).splitlines()
    assert lines[:2] == ["fault: a copy during INT8 calibration", "  was refused"]
    assert "next: trtdebug run -- ./sample_int8 googlenet" in lines
    assert "\x1b" not in render_document("report", data, Destination())


def test_an_unknown_verdict_says_how_to_collect_the_facts(diagnosis):
    text = render(replace(diagnosis(), verdict="unknown", summary="nothing to judge by", incidents=()))
    assert text.startswith("unknown: nothing to judge by\n")
    assert text.endswith("missing: CUDA, GPU, driver\n  get   The GPU and its driver.\n        nvidia-smi\n")


def test_json_has_the_fixed_keys(diagnosis):
    report = json.loads(render(diagnosis(), "json"))
    (incident,) = report["incidents"]
    root = {key: incident["root"][key] for key in ("file", "line", "code", "symbol")}
    assert root == {"file": "putty.log", "line": 14, "code": 11, "symbol": "cudaErrorInvalidValue"}
    assert incident["causes"][0]["evidence"] == [
        {"file": "putty.log", "line": 8, "note": "the FP32 run passed"}
    ]
    assert incident["causes"][0]["fixes"] == [
        "Size each buffer from the network.\ntrtdebug inspect model.engine --load"
    ]
    assert (report["schema_version"], report["missing"]) == (1, ["cuda", "gpu", "driver"])
    assert "program_exit" not in report


def test_json_lists_every_reading_and_has_no_root_without_a_line(diagnosis, incident):
    codes = (
        Code("runtime", 4, "cudaErrorCudartUnloading", ""),
        Code("runtime", 4, "cudaErrorLaunchFailure", ""),
    )
    both, lineless = Event("error", "", file="a", line=1, codes=codes), Event("error", "no driver")
    report = json.loads(render(diagnosis(incident(root=both), incident(root=lineless), run=RUN), "json"))
    first, second = report["incidents"]
    assert first["root"]["symbol"] == "cudaErrorCudartUnloading"
    assert [each["symbol"] for each in first["root"]["readings"]] == [code.symbol for code in codes]
    assert (second["root"], second["observation"]["summary"]) == (None, "no driver")
    assert (report["program_exit"], report["run"]["command"]) == (139, "compute-sanitizer './my app'")


def test_the_shipped_schema_describes_every_key(everything):
    text = files("trtdebug.report").joinpath("report.schema.json").read_text()
    closed = json.loads(
        text,
        object_hook=lambda part: part | {"additionalProperties": False} if "properties" in part else part,
    )
    jsonschema.validate(json.loads(render(everything("x"), "json")), closed)


def test_markdown_has_the_fields_of_the_issue_form(diagnosis):
    text = render(diagnosis(), "markdown")
    first_screen = "\n".join(text.splitlines()[:15])
    assert first_screen.startswith("# Fault: a copy during INT8 calibration was refused\n")
    assert "commonEmitTensor: 11" in first_screen
    assert "`buffer-too-small`" in first_screen
    assert "- **TensorRT Version**: 5.0.2.6\n- **NVIDIA GPU**: _missing_\n" in text
    assert "## Steps To Reproduce\n\n```sh\n./sample_int8 googlenet\n```" in text
    assert "> 14  ERROR: engine.cpp" in text.partition("<details>")[2]


def test_markdown_fits_an_issue_and_says_what_it_cut(diagnosis, incident):
    excerpt = tuple(Line(number, "错<" * 2000) for number in range(1, 40))
    root = Event("error", "x", file="a.log", line=20, text="x" * 90_000 + " the end", excerpt=excerpt)
    table = Table("layers", ("name", "ms"), (("conv", "1"),) * 3000)
    text = render(diagnosis(*[incident(root=root)] * 20, tables=(table,)), "markdown", redact=False)
    assert len(text.encode()) < ISSUE_LIMIT
    assert " the end" in text
    assert "**TensorRT Version**" in text
    assert re.search(r"Cut to fit an issue: .*findings \(\d+\).*table rows \(2,9\d\d\)", text)


@pytest.mark.parametrize("format", ["markdown", "reply"])
def test_log_text_cannot_change_the_structure_of_markdown(everything, format):
    plain, nasty = (
        Page(GITHUB.render(render(everything(text), format))) for text in ("x", f"{NASTY}\n# h\n```")
    )
    assert [name for name in nasty.names() if name != "code"] == [
        name for name in plain.names() if name != "code"
    ]
    assert not re.search(r"@\w|#\d", nasty.outside_code)


@given(st.text("ab1 \\*_[]()<>&|~#@!:/.-+=$;", min_size=1).filter(str.strip))
@settings(derandomize=True, max_examples=300, deadline=None, database=None)
def test_any_text_reads_as_itself_in_markdown(text):
    expected = " ".join(text.split())
    for source, tags in (("{}", ["p"]), ("| {} |\n| - |", ["table", "thead", "tr", "th"]), ("# {}", ["h1"])):
        page = Page(GITHUB.render(source.format(markdown_text(text))))
        assert page.text.strip().replace("\u200b", "") == expected
        assert [name for name in page.names() if name != "code"] == tags


def test_log_text_cannot_change_the_structure_of_html(everything):
    plain, nasty = (Page(render(everything(text), "html")) for text in ("x", NASTY.replace("```", '"')))
    assert nasty.names() == plain.names()
    assert "<script>alert(1)</script>" in nasty.text


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json", "reply"])
def test_no_format_passes_on_a_control_character(everything, format):
    assert not set(render(everything(NASTY), format)) & set("\x1b\x9b\u202e")


def test_html_loads_nothing_and_its_line_links_all_land(diagnosis):
    html = render(diagnosis(), "html")
    attributes = [each for _, each in Page(html).tags]
    links = {each["href"] for each in attributes if "href" in each}
    assert "#finding1-1-L14" in links
    assert links <= {f"#{each['id']}" for each in attributes if "id" in each}
    assert not any("src" in each for each in attributes)
    assert not re.search(r"url\(|@import", html)


def test_a_reply_names_the_cause_and_asks_for_what_is_missing(diagnosis):
    text = render(diagnosis(), "reply")
    assert "The likely cause: a buffer is smaller than the tensor it holds." in text
    assert "- These facts: CUDA, GPU, driver" in text
    assert text.endswith("```sh\ntrtdebug run -- ./sample_int8 googlenet\nnvidia-smi\n```\n")


def test_the_form_of_a_run_calls_only_what_bears_on_it_missing(diagnosis):
    environment = {"tensorrt_rtx": "1.4.0", "gpu": None}
    text = render(diagnosis(environment=environment, run=RUN), "markdown")
    assert "**TensorRT Version**: TensorRT-RTX 1.4.0\n- **NVIDIA GPU**: _missing_\n" in text
    assert "**PyTorch Version**: none seen in the program\n" in text
    assert "**PyTorch Version**: _missing_\n" in render(diagnosis(environment=environment), "markdown")


def test_a_teams_template_sees_the_json_and_is_escaped(everything, tmp_path):
    (tmp_path / "line.j2").write_text("{{ incidents[0].root.line }}")
    (tmp_path / "team.html.j2").write_text('{% include "line.j2" %} {{ summary }}', encoding="utf-8-sig")
    assert render(everything("<b>"), "html", template=tmp_path / "team.html.j2") == "14 &lt;b&gt;"
    assert render(everything("<b>"), template=tmp_path / "team.html.j2") == "14 &lt;b&gt;"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n{% if %}", "team.j2:2: Expected an expression"),
        ("\n\n{{ verdit }}", "team.j2:3: 'verdit' is undefined"),
        ('{% include "gone.j2" %}', "team.j2:1: there is no template gone.j2"),
        ("{{ verdict | shout }}", "team.j2:1: No filter named 'shout'"),
    ],
)
def test_a_bad_template_is_named_with_its_line(diagnosis, tmp_path, source, message):
    (tmp_path / "team.j2").write_text(source)
    with pytest.raises(InputError, match=message):
        render(diagnosis(), template=tmp_path / "team.j2")


def test_backticks_in_our_prose_become_code(diagnosis, incident):
    assert "Run <code>a &lt; b</code></h1>" in render(diagnosis(incident(summary="run `a < b`")), "html")


@pytest.mark.parametrize(("status", "words"), [(139, "exited with status 139"), (-11, "died of signal 11")])
def test_a_run_shows_how_it_ended_and_its_exact_command(diagnosis, status, words):
    text = render(diagnosis(run=RUN._replace(program_exit=status)), verbose=True)
    assert f"run: the program {words} after 1.2 s (tool: memcheck)" in text
    assert "CUDA_LOG_FILE=stderr compute-sanitizer './my app'" in text


def test_a_reply_asks_for_nothing_that_the_guard_has_given(tmp_path):
    recording = files("trtdebug.scenarios") / "recordings/cpp-calibration-buffer.log"
    log = tmp_path / "run.log"
    log.write_text(re.search(r"#### guard broken.*?\n(.*?)####", recording.read_text(), re.DOTALL)[1])
    reply = render(diagnose(log), "reply")
    assert "16,613,376 bytes" in reply
    assert "send" not in reply and "doctor" not in reply
