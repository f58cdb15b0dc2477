"""The tools' settings and failures, with stand-ins for NVIDIA's programs."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import trtdebug
from trtdebug.errors import InputError, UnavailableError
from trtdebug.observations import Machine
from trtdebug.runner import exit_status, program, read_core_dump, source, tools
from trtdebug.runner.loaded import Loaded
from trtdebug.runner.tools import coredump, sanitizer
from trtdebug.runner.tools.base import Job

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")

CACHE_OFF = "PYTORCH_NO_CUDA_MEMORY_CACHING"
RUNS_IT = 'while case "$1" in --*=*) shift;; --*) shift 2;; *) false;; esac; do :; done; "$@"\n'
NEWER_OPTIONS = ("--target-processes", "--padding", "--strip-paths")
HOOKED = "echo '[trtdebug 3] hooked: {}' >>$TRTDEBUG_RECORDS\n"
NO_ERRORS = HOOKED + "echo '========= ERROR SUMMARY: 0 errors'"
NULL_WRITE = """echo '========= Invalid __global__ write of size 4 bytes
=========     at _ZN3net4fillIfEEvPT_+0x90 in fill.cu:2
=========     by thread (0,0,0) in block (0,0,0)
=========     Access to 0x0 is out of bounds
========= ERROR SUMMARY: 1 error'"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Hide the machine's tools, and return a function that adds one."""
    installed = {}
    for module in ("tools.sanitizer_program", "tools.debugger", "dumps"):
        monkeypatch.setattr(f"trtdebug.runner.{module}.find_tool", installed.get)
    monkeypatch.setattr("trtdebug.runner.tools.sanitizer_program.find_unrunnable_tool", lambda _: None)
    monkeypatch.delenv(CACHE_OFF, raising=False)

    def add(name, script, folder="bin", options=NEWER_OPTIONS):
        usage = f'[ "$1" = --help ] && echo "{" arg ".join(options)}" && exit'
        installed[name] = tmp_path / folder / name
        installed[name].parent.mkdir(parents=True, exist_ok=True)
        installed[name].write_text(f"#!/bin/sh\n{usage}\n{script}\n")
        installed[name].chmod(0o755)

    return add


def run(*command, **options):
    return trtdebug.run(command or ["true"], echo=False, **{"tool": "memcheck", **options})


def option(diagnosis, name):
    command = diagnosis.run.command
    return command[command.index(name) + 1]


def test_memcheck_has_settings_that_see_overruns(install):
    install("compute-sanitizer", RUNS_IT + NO_ERRORS)
    diagnosis = run("sh", "-c", f"echo cache=${CACHE_OFF}")
    assert (diagnosis.verdict, diagnosis.run.tool) == ("clean", "memcheck")
    assert (option(diagnosis, "--padding"), option(diagnosis, "--show-backtrace")) == ("65536", "device")
    assert diagnosis.run.environment[CACHE_OFF] == "1"
    assert "cache=1" in Path(diagnosis.run.log).read_text()


def test_the_users_settings_win(install, monkeypatch):
    install("compute-sanitizer", RUNS_IT + NO_ERRORS)
    monkeypatch.setenv(CACHE_OFF, "0")
    diagnosis = run("sh", "-c", f"echo cache=${CACHE_OFF}.", tool_arguments=["--padding=32"])
    assert [word for word in diagnosis.run.command if "padding" in word] == ["--padding=32"]
    assert "cache=." in Path(diagnosis.run.log).read_text()
    assert "PyTorch" in diagnosis.run.not_checked[-1]


def test_there_is_no_padding_unless_our_library_checks_the_copies(install, monkeypatch):
    install("compute-sanitizer", RUNS_IT + NO_ERRORS)
    padded = run("sh", "-c", "echo $TRTDEBUG_PADDING $LD_PRELOAD")
    assert re.search(r"(?m)^65536 \S*/guard-\w+\.so", Path(padded.run.log).read_text())
    monkeypatch.setattr("trtdebug.guarding.native.library", lambda _: None)
    assert "--padding" not in run().run.command


def test_padded_copies_that_went_unseen_are_not_clean(install):
    install("compute-sanitizer", RUNS_IT + NO_ERRORS.removeprefix(HOOKED))
    diagnosis = run()
    assert (diagnosis.verdict, diagnosis.collect[0].code) == ("unknown", "trtdebug run --tool native -- true")


def test_the_saved_log_never_says_that_a_tool_with_errors_found_none(install):
    install("compute-sanitizer", RUNS_IT + NULL_WRITE)
    assert "no error" not in Path(run().run.log).read_text()


def test_errors_make_a_fault_though_the_sanitizer_exits_0(install, tmp_path):
    install("compute-sanitizer", RUNS_IT + NULL_WRITE)
    (tmp_path / "fill.cu").write_text("// fills\n    values[i] = 1;\n")
    diagnosis = run(cwd=tmp_path, tool="compute-sanitizer")
    assert (exit_status(diagnosis), diagnosis.run.program_exit) == (1, 0)
    assert diagnosis.incidents[0].details["source_line"] == "values[i] = 1;"
    assert trtdebug.diagnose(diagnosis.run.log).incidents[0].details == diagnosis.incidents[0].details
    if sys.platform == "linux":
        assert diagnosis.incidents[0].details["kernel"] == "void net::fill<float>(float*)"


def test_the_line_that_launched_a_faulty_kernel_is_quoted(install, tmp_path):
    frame = "=========     Host Frame: main in app.cpp:2 [0xa41c]\n========= ERROR"
    install("compute-sanitizer", RUNS_IT + NULL_WRITE.replace("========= ERROR", frame))
    (tmp_path / "app.cpp").write_text("// runs\n    context->enqueueV3(stream);\n")
    details = run(cwd=tmp_path).incidents[0].details
    assert (details["called_at"], details["call_line"]) == ("app.cpp:2", "context->enqueueV3(stream);")


def test_the_programs_status_is_known_when_the_sanitizer_hides_it(install):
    hides = "echo '========= Error: Target application terminated before first instrumented API call'"
    install("compute-sanitizer", f"{RUNS_IT}{hides}; exit 255")
    failed, passed = run("sh", "-c", "kill -ABRT $$"), run("true")
    assert (failed.verdict, failed.run.program_exit, exit_status(failed)) == ("fault", -6, 1)
    assert (passed.verdict, passed.run.program_exit, passed.run.checked) == ("unknown", 0, ())


@pytest.mark.parametrize(
    "script",
    [
        f"echo '========= Error: Device not supported. Please refer to the manual'\n{RUNS_IT}{NO_ERRORS}",
        f"{RUNS_IT}echo '========= Internal Sanitizer Error: an uncaught error occurred'; {NO_ERRORS}",
        f"{RUNS_IT}kill -SEGV $$",
        "echo '========= Unable to find injection library libsanitizer-collection.so'; exit 13",
    ],
)
def test_a_tool_that_failed_never_yields_clean(install, script):
    install("compute-sanitizer", script)
    diagnosis = run("sh", "-c", "echo '&&&& PASSED TensorRT.trtexec # trtexec'")
    assert "clean" not in (diagnosis.verdict, trtdebug.diagnose(diagnosis.run.log).verdict)
    assert exit_status(diagnosis) != 0
    assert (diagnosis.run.checked, diagnosis.run.tool_failed) == ((), True)
    assert any("The tool failed" in note.text for note in diagnosis.notes)


def test_a_race_is_a_finding_and_no_failure_of_the_tool(install):
    race = "========= Error: Race reported between Write access at reverse+0x70 in reverse.cu:4"
    install("compute-sanitizer", f"{RUNS_IT}echo '{race}\n========= RACECHECK SUMMARY: 1 hazard displayed'")
    diagnosis = run(tool="racecheck")
    assert (diagnosis.incidents[0].causes[0].id, diagnosis.notes) == ("race-condition", ())


def test_a_flood_of_errors_is_cut_short(install, monkeypatch):
    monkeypatch.setattr(sanitizer, "MOST_RECORDS", 50)
    install("compute-sanitizer", f"for i in $(seq 60); do {NULL_WRITE}; echo '========= '; done; sleep 60")
    diagnosis = run()
    assert (diagnosis.run.ended_by, len(diagnosis.incidents)) == ("fault", 1)
    assert "--print-limit=0" in diagnosis.notes[0].text


def test_capture_that_our_setting_broke_is_ours_and_otherwise_the_users(install, monkeypatch):
    install("compute-sanitizer", RUNS_IT + NO_ERRORS)
    error = "torch.AcceleratorError: CUDA error: operation not permitted when stream is capturing"
    command = ("sh", "-c", f"echo {error}; exit 1")
    ours = run(*command)
    assert ours.summary.startswith("our own setting")
    assert trtdebug.diagnose(ours.run.log).summary == ours.summary
    assert ours.incidents[0].next_step.startswith(f"{CACHE_OFF}=0 trtdebug run --tool memcheck -- sh")
    monkeypatch.setenv(CACHE_OFF, "1")
    assert "our own" not in run(*command).summary


def test_where_the_guard_cannot_load_the_default_is_memcheck(install, monkeypatch):
    install("compute-sanitizer", RUNS_IT + NO_ERRORS)
    monkeypatch.setattr("trtdebug.guarding.native.library", lambda _: None)
    assert (run(tool=None).run.tool, run(sys.executable, "-V", tool=None).run.tool) == ("memcheck", "guard")


def test_with_no_checker_the_default_is_native_with_a_note_and_asking_for_one_is_refused(
    install, monkeypatch
):
    monkeypatch.setattr("trtdebug.guarding.native.library", lambda _: None)
    diagnosis = run(tool=None)
    assert diagnosis.run.tool == "native"
    assert "compute-sanitizer is not" in diagnosis.notes[0].text
    with pytest.raises(UnavailableError, match="CUDA toolkit"):
        run(tool="racecheck")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        pytest.param("cuda-memcheck", (), id="10.2"),
        pytest.param("compute-sanitizer", NEWER_OPTIONS[:1], id="11.2"),
        pytest.param("compute-sanitizer", NEWER_OPTIONS[:2], id="12.6"),
        pytest.param("compute-sanitizer", NEWER_OPTIONS, id="12.8"),
    ],
)
def test_a_sanitizer_gets_only_the_options_that_it_has(install, name, options):
    install(name, RUNS_IT + NO_ERRORS, options=options)
    diagnosis = run()
    assert diagnosis.verdict == "clean"
    assert set(NEWER_OPTIONS) & set(diagnosis.run.command) == set(options)
    assert ("next allocation" in diagnosis.run.not_checked[-1]) == ("--padding" not in options)


@pytest.mark.parametrize(
    ("served", "lightweight", "last_flag"),
    [((12, 2), "1", ""), ((12, 5), None, "skip_local_memory"), ((13, 0), None, "skip_constbank_memory")],
)
def test_each_driver_is_told_in_its_own_words_to_dump_no_memory(monkeypatch, served, lightweight, last_flag):
    monkeypatch.setattr(coredump, "newest_cuda", lambda: served)
    settings = coredump.Coredump(Job(Path("app"), False, {}, Path("run.log"))).launch().defaults
    assert settings.get("CUDA_ENABLE_LIGHTWEIGHT_COREDUMP") == lightweight
    assert settings.get("CUDA_COREDUMP_GENERATION_FLAGS", "").split(",")[-1] == last_flag


def test_a_wheels_sanitizer_serves_only_if_it_starts_programs(install):
    install("compute-sanitizer", "echo '========= COMPUTE-SANITIZER'", "nvidia/cu12/bin")
    assert "starts no program" in tools.why_unavailable("memcheck")
    install("compute-sanitizer", RUNS_IT + NO_ERRORS, "nvidia/cu13/bin")
    assert run().verdict == "clean"


def test_python_is_guarded_by_default_and_checking_nothing_is_not_clean(install):
    diagnosis = run(sys.executable, "-c", "pass", tool=None, check_outputs=True)
    assert (diagnosis.run.tool, diagnosis.verdict, exit_status(diagnosis)) == ("guard", "unknown", 0)
    assert diagnosis.run.environment["TRTDEBUG_GUARD"] == "checks,outputs"
    assert diagnosis.collect[0].code.startswith("trtdebug run --tool memcheck -- ")


@pytest.mark.parametrize(
    ("command", "first_lines", "expected"),
    [
        (["python3.12", "a.py"], "", True),
        (["pytest"], "#!/venv/bin/python3\n", True),
        (["infer"], "#!/usr/bin/env python\n", True),
        (["infer"], "#!/bin/sh\n'''exec' \"/my venv/bin/python\" \"$0\"\n", True),
        (["uv", "run", "serve"], "", True),
        (["env", "A=1", "python", "a.py"], "", True),
        (["build.sh"], "#!/bin/sh\npython a.py\n", False),
        (["./app", "model.py"], "\x7fELF", False),
    ],
)
def test_python_programs_are_recognised(tmp_path, command, first_lines, expected):
    (tmp_path / "file").write_text(first_lines)
    assert program.is_python(command, tmp_path / "file") is expected


def test_all_stops_at_the_first_confirmed_cause(install, tmp_path):
    install("compute-sanitizer", RUNS_IT + NULL_WRITE)
    diagnosis = run("sh", "-c", "echo run >>runs", tool="all", cwd=tmp_path, log=tmp_path / "kept.log")
    assert [row[:2] for row in diagnosis.tables[-1].rows] == [
        ("native", "clean"),
        ("guard", "unknown"),
        ("fence", "unknown"),
        ("memcheck", "fault: bad-pointer (confirmed)"),
    ]
    assert (tmp_path / "runs").read_text() == "run\n" * 4
    assert "Invalid __global__" in (tmp_path / "kept.log").read_text()


def test_a_later_tool_does_not_overrule_what_the_guard_saw(install):
    unwritten = NULL_WRITE.replace("Invalid __global__ write", "Uninitialized __global__ memory read")
    install("compute-sanitizer", RUNS_IT + HOOKED + unwritten)
    damage = """echo '[trtdebug 3] damaged-canary: {"size": 4000, "after": 96, "slack": 999}'"""
    diagnosis = run("sh", "-c", f"case $TRTDEBUG_GUARD in *fences*) {damage};; esac", tool="all")
    assert (diagnosis.run.tool, diagnosis.incidents[0].causes[0].id) == ("fence", "buffer-too-small")
    assert diagnosis.tables[-1].rows[-1][0] == "memcheck"


def test_all_says_which_tools_were_missing_from_a_clean_result(install):
    diagnosis = run(tool="all")
    assert diagnosis.verdict == "clean"
    assert "what memcheck looks for" in diagnosis.run.not_checked


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tool": "valgrind"}, "choose from native"),
        ({"timeout": 0}, "above 0"),
        ({"tool": "native", "check_outputs": True}, "needs --tool guard"),
        ({"tool": "native", "tool_arguments": ["--padding=1"]}, "is for a sanitizer"),
        ({"tool": "native", "log": "/no/such/folder/run.log"}, "cannot save the log"),
    ],
)
def test_wrong_options_are_refused_before_the_run(options, message):
    with pytest.raises(InputError, match=message):
        run(**options)


def test_a_dump_that_crashes_the_debugger_still_leaves_the_exception(install):
    install("cuda-gdb", "kill -SEGV $$")
    script = """echo 'coredump: Detected an exception of type CUDBG_EXCEPTION_WARP_MISALIGNED_ADDRESS (6)'
    echo dump >"$(echo "$CUDA_COREDUMP_FILE" | sed s/%p/$$/)"; kill -ABRT $$"""
    diagnosis = run("sh", "-c", script, tool="coredump")
    assert diagnosis.incidents[0].causes[0].id == "misaligned-access"
    assert any("cuda-gdb crashed on this dump" in note.text for note in diagnosis.notes)


def test_the_help_and_the_manual_name_every_tool():
    from trtdebug.cli.run import _TOOLS

    manual = (Path(__file__).parents[2] / "docs" / "run.md").read_text()
    assert re.findall(r"\w{3,}", _TOOLS) == [*tools.TOOLS, tools.ALL]
    assert [name for name in tools.TOOLS if f"`{name}`" not in manual] == []


def test_a_dump_needs_cuda_gdb(install):
    with pytest.raises(UnavailableError, match="needs cuda-gdb"):
        read_core_dump("core.nvcudmp")


def test_only_code_is_quoted(tmp_path):
    (tmp_path / "secrets.env").write_text("TOKEN=1\n")
    assert [source.quote(place, tmp_path) for place in ("secrets.env:1", "gone.cu:1", "", "a.cu:0")] == [
        ""
    ] * 4


@pytest.mark.skipif(not (shutil.which("gdb") and shutil.which("cc")), reason="needs gdb and a C compiler")
class TestUnderGdb:
    @pytest.fixture(autouse=True)
    def needs_ptrace(self):
        if not run(tool="gdb").run.checked:
            pytest.skip("gdb may not trace processes here")

    def test_a_host_crash_is_traced_to_the_programs_own_line(self, tmp_path):
        code = "#include <string.h>\nint main(int n, char** v) {\n  return strlen(v[n]);\n}\n"
        (tmp_path / "crash.c").write_text(code)
        assert run("cc", "-g", "crash.c", tool="native", cwd=tmp_path).verdict == "clean"
        diagnosis = run("./a.out", tool="gdb", cwd=tmp_path)
        assert diagnosis.incidents[0].details["source_line"] == "return strlen(v[n]);"
        assert diagnosis.run.program_exit == -11

    def test_a_script_gets_its_arguments_and_its_status_is_read(self, tmp_path):
        script = tmp_path / "my script"
        script.write_text('#!/bin/sh\nprintf "<%s>" "$@" "$SHELL"; exit 9\n')
        script.chmod(0o755)
        diagnosis = run(script, "a b", "", "$x;*", tool="gdb", env={**os.environ, "SHELL": "/bin/fish"})
        assert "<a b><><$x;*></bin/fish>" in Path(diagnosis.run.log).read_text()
        assert diagnosis.run.program_exit == 9

    def test_a_normal_exit_proves_nothing(self):
        diagnosis = run(tool="gdb")
        assert diagnosis.verdict == "unknown"
        assert "auto-load" not in Path(diagnosis.run.log).read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_another_pythons_versions_are_not_given_for_the_programs():
    loaded = Loaded()
    loaded.look_at([os.getpid()])
    machine = loaded.of(Machine({}, {"python": "3.99.1", "pytorch": "2.0", "cuda": "13.0"}), is_python=True)
    assert machine.has["python"] == "{}.{}".format(*sys.version_info)
    assert not {"python", "pytorch"} & machine.installed.keys()
