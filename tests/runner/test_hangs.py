"""Where the threads of a stopped program were, on real child processes."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import trtdebug
from trtdebug import records
from trtdebug.observations import Ended, Frame, Process, Started, Threads

pytest.importorskip("pystack")

RANKS = """
import multiprocessing, time
def train(rank, barrier):
    if rank == 2:
        time.sleep(60)
    barrier.wait()
context = multiprocessing.get_context("fork")
barrier = context.Barrier(4)
ranks = [context.Process(target=train, args=(rank, barrier)) for rank in range(4)]
for each in ranks: each.start()
for each in ranks: each.join()
"""


def stopped(command, **options):
    return trtdebug.run(command, tool="native", timeout=2, echo=False, **options)


def rows(diagnosis):
    (table,) = diagnosis.tables
    return [row[1:] for row in table.rows]


def of_records(tmp_path, *threads):
    log = tmp_path / "run.log"
    log.write_bytes(b"".join(map(records.encode, (Started(("app",)), *threads, Ended(-15, "timeout")))))
    return trtdebug.diagnose(log)


def waiting_at(place, *ranks):
    processes = tuple(Process(100 + rank, "python", 1, str(rank)) for rank in ranks)
    return Threads(processes, is_main=True, stack=(Frame("train", place),))


@pytest.mark.skipif(not (shutil.which("g++") and shutil.which("addr2line")), reason="needs g++ and addr2line")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_cpp_deadlock_shows_the_users_lines_with_alike_threads_folded(tmp_path, monkeypatch, level):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).with_name("deadlock.cpp"), tmp_path)
    subprocess.run(["g++", "-g", level, "-pthread", "deadlock.cpp"], check=True)
    assert rows(stopped(["./a.out"])) == [
        ("main", "std::thread::join", "deadlock.cpp:18  worker.join();"),
        ("4", "std::lock_guard::lock_guard", "deadlock.cpp:9  std::lock_guard<std::mutex> held(results);"),
    ]


def test_the_process_that_differs_is_named_and_the_saved_log_says_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.py").write_text(RANKS)
    diagnosis = stopped([sys.executable, "train.py"])
    assert sorted(row[-1] for row in rows(diagnosis)) == [
        "train.py:11  for each in ranks: each.join()",
        "train.py:5  time.sleep(60)",
        "train.py:6  barrier.wait()",
    ]
    assert any("at train.py:5, and the other 3 were at train.py:6" in note.text for note in diagnosis.notes)
    assert trtdebug.diagnose(diagnosis.run.log).tables == diagnosis.tables


def test_every_one_of_many_processes_is_counted():
    diagnosis = stopped(["sh", "-c", "for each in $(seq 130); do sleep 60 & done; wait"])
    assert "sleep, 130 processes" in [row[0] for row in diagnosis.tables[0].rows]


def test_an_idle_program_is_no_fault_and_is_not_sent_to_memcheck():
    diagnosis = stopped(["sleep", "60"])
    assert (diagnosis.verdict, diagnosis.incidents) == ("unknown", ())
    assert "sleep" in rows(diagnosis)[0][1]
    assert "memcheck" not in str(diagnosis.collect)


def test_the_program_can_still_save_its_work_afterwards(tmp_path):
    code = f"""
import signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: (open({str(tmp_path / "saved")!r}, "w").close(), sys.exit()))
time.sleep(60)"""
    assert rows(stopped([sys.executable, "-c", code]))
    assert (tmp_path / "saved").exists()


def test_a_signal_to_us_also_shows_the_threads():
    program = [sys.executable, "-c", "import time; print('ready', flush=True); time.sleep(60)"]
    command = [sys.executable, "-m", "trtdebug", "run", "--tool", "native", "--", *program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as ours:
        assert "ready\n" in iter(ours.stdout.readline, "")
        os.kill(ours.pid, signal.SIGTERM)
        assert "<string>:1" in ours.stdout.read()


def test_a_program_that_exits_has_no_table():
    assert stopped(["true"]).tables == ()


def test_many_ranks_are_folded_and_the_odd_one_has_its_rank(tmp_path):
    diagnosis = of_records(tmp_path, waiting_at("a.py:7", *range(41)), waiting_at("a.py:8", 41))
    assert [row[0] for row in diagnosis.tables[0].rows] == ["python, 41 processes", "python, rank 41"]
    assert "rank 41 was at a.py:8" in diagnosis.notes[0].text


@pytest.mark.parametrize("lines", [(1, 2), (1, 1, 1), (1, 1, 2, 2), (1, 2, 3)])
def test_without_one_against_the_rest_no_process_is_singled_out(tmp_path, lines):
    threads = (waiting_at(f"a.py:{line}", rank) for rank, line in enumerate(lines))
    assert not of_records(tmp_path, *threads).notes


def test_a_call_to_cuda_is_shown_beneath_the_frameworks(tmp_path):
    stack = (
        Frame("cuCtxSynchronize", library="/usr/lib/libcuda.so.1"),
        Frame("cudaDeviceSynchronize", library="/usr/lib/libcudart.so.13"),
        Frame("synchronize", "/venv/lib/python3.12/site-packages/torch/cuda/__init__.py:1"),
        Frame("train", "train.py:9"),
    )
    pool = Threads((Process(5, "python"),), 30, stack=(Frame("pthread_cond_wait", library="/lib/libc.so.6"),))
    main, others = rows(of_records(tmp_path, pool, Threads(pool.processes, 1, True, stack)))
    assert main == ("main", "synchronize > cudaDeviceSynchronize", "train.py:9")
    assert others[0] == "30"
