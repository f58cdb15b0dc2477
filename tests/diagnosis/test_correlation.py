import pytest

import trtdebug

OOM = "Out of memory: Killed process {pid} ({name}) total-vm:9000000kB, anon-rss:3800000kB\n"
CRASH = "[03/04/2026-10:15:09] [TRT] [E] Error Code 1: Cuda Runtime (unspecified launch failure)\n"
XID = "Mar  {day} 10:15:07 box kernel: NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.\n"


@pytest.fixture
def diagnose(tmp_path):
    def both(program, kernel):
        (tmp_path / "app.log").write_text(program)
        (tmp_path / "dmesg.log").write_text(kernel)
        return trtdebug.diagnose(tmp_path / "dmesg.log", tmp_path / "app.log").incidents

    return both


def test_the_oom_killer_confirms_a_kill_of_the_same_process(diagnose):
    (incident,) = diagnose("run.sh: line 3: 812 Killed   python3 a.py\n", OOM.format(pid=812, name="python3"))
    assert incident.root.file.endswith("app.log")
    assert (incident.causes[0].id, incident.causes[0].confidence) == ("host-out-of-memory", "confirmed")


def test_the_kill_of_another_process_is_kept_apart(diagnose):
    program, other = diagnose("me@box:~$ python3 a.py\nKilled\n", OOM.format(pid=77, name="chrome"))
    assert program.causes[0].confidence != "confirmed"
    assert other.root.file.endswith("dmesg.log")


def test_an_xid_at_the_same_moment_is_the_cause(diagnose):
    (incident,) = diagnose(CRASH, XID.format(day=4))
    assert incident.causes[0].id == "hardware-fault"


def test_an_old_xid_is_not_blamed(diagnose):
    program, old = diagnose(CRASH, XID.format(day=1))
    assert program.causes[0].id != "hardware-fault"
    assert old.root.codes[0].number == 79


@pytest.mark.parametrize(
    "typed", ["CUDA_VISIBLE_DEVICES=0 python t.py", "torchrun t.py", "bash run.sh", "./run.sh"]
)
def test_an_xid_is_tied_to_a_program_behind_a_variable_or_a_launcher(diagnose, typed):
    program = f"me@box:~$ {typed}\nRuntimeError: CUDA error: an illegal memory access was encountered\n"
    xid = "[ 91.000001] NVRM: Xid (PCI:0000:3b:00): 31, pid=7, name=python, Ch 00000008. MMU Fault\n"
    assert len(diagnose(program, xid)) == 1
