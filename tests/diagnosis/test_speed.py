import pytest

import trtdebug

ENQUEUE_WARNING = (
    "[W] * Throughput may be bound by Enqueue Time rather than GPU Compute and "
    "the GPU may be under-utilized.\n"
)


def nano(*loads, core=15, memory=2000, swap=0, degrees=40, clock=921, others="9%@1479,4%@1479"):
    return "".join(
        f"RAM {memory}/3964MB (lfb 80x4MB) SWAP {swap}/1982MB (cached 0MB) CPU "
        f"[{core}%@1479,3%@1479,{others}] "
        f"EMC_FREQ 20%@1600 GR3D_FREQ {load}%@{clock} CPU@{degrees}C PMIC@100C "
        f"GPU@{degrees}C POM_5V_IN 6000/5000\n"
        for load in loads
    )


def dmon(*loads, degrees=60, clock=1800, hot=0, copies=10, bus=20):
    header = (
        "# gpu    pwr  gtemp     sm    mem   mclk   pclk  tviol  rxpci\n"
        "# Idx      W      C      %      %    MHz    MHz   bool   MB/s\n"
    )
    return header + "".join(
        f"    0    150 {degrees:6} {load:6} {bus:6}   7000 {clock:6} {hot:6} {copies:6}\n" for load in loads
    )


def trtexec(compute, total, enqueue=0.1, copy=0.1):
    times = {"Enqueue Time": enqueue, "H2D Latency": copy, "GPU Compute Time": compute}
    lines = [
        f"{name}: min = {time} ms, max = {time} ms, mean = {time} ms, median = {time} ms"
        for name, time in times.items()
    ]
    lines += ["Total Host Walltime: 3 s", f"Total GPU Compute Time: {total} s"]
    return "".join(f"[03/04/2024-10:00:00] [I] {line}\n" for line in lines)


def batches(**times):
    line = "Network Type : net Precision : kHALF Batch Size : {} Inference time per image : {} ms\n"
    return "".join(line.format(batch[1:], time) for batch, time in times.items())


def reasons(active, load=100):
    names = ("Idle", "SW Power Cap", "HW Slowdown", "HW Thermal Slowdown", "SW Thermal Slowdown")
    lines = "".join(f"    {name:24}: {'Active' if name in active else 'Not Active'}\n" for name in names)
    return f"Clocks Event Reasons\n{lines}Utilization\n    Gpu                     : {load} %\n"


def notes(diagnosis):
    return " | ".join(note.text for note in diagnosis.notes)


LIMITS = {
    "saturated": (nano(0, 0, 99, 99, 0, 99, 99, 0), "gpu-bound", "at 99% in 4 of 8 samples", {}),
    "one core": (nano(5, 20, 0, 15, core=97), "host-bound", "mostly waiting", {"core_load": "97"}),
    "hot module": (nano(99, 99, 99, degrees=98), "power-or-thermal", "98 C", {"temperature": "98"}),
    "falling clock": (
        nano(99, 99, degrees=70) + nano(99, 99, 99, degrees=88, clock=614),
        "power-or-thermal",
        "88 C",
        {},
    ),
    "power mode": (
        nano(99, 99, 99, clock=614, others="off,off"),
        "power-or-thermal",
        "614 MHz",
        {"cores_off": "2"},
    ),
    "swapping": (
        nano(99, 99) + nano(99, 99, memory=3850, swap=900),
        "host-out-of-memory",
        "3,850 of 3,964 MB",
        {},
    ),
    "stop and go": (dmon(90, 0, 0, 85, 0, 0, 95), "host-bound", "39% busy over 7 samples", {}),
    "heavy copies": (dmon(*[30] * 6, copies=11000), "host-bound", "30% busy", {"copy_rate": "11000"}),
    "hot card": (dmon(99, 99, 99, degrees=87, hot=1), "power-or-thermal", "too hot", {"temperature": "87"}),
    "reason": (reasons({"HW Slowdown", "HW Thermal Slowdown"}), "power-or-thermal", "too hot", {}),
    "ecc": ("ECC Errors\n  Volatile\n    DRAM Uncorrectable  : 4\n", "hardware-fault", "ECC", {}),
    "enqueue": (trtexec(1, 1.5, enqueue=2) + ENQUEUE_WARNING, "host-bound", "50% of", {"enqueue_ms": "2"}),
    "copies": (trtexec(1, 1, copy=3), "host-bound", "waits for copies", {"copy_ms": "3"}),
    "short queries": (trtexec(2, 2.97, enqueue=2) + ENQUEUE_WARNING, "host-bound", "as long as", {}),
    "false warning": (trtexec(90, 2.94, enqueue=88) + ENQUEUE_WARNING, "gpu-bound", "98% of the time", {}),
    "batching": (
        batches(b1=574, b4=521, b8=517),
        "gpu-bound",
        "574, 521 and 517 ms an image at batch 1, 4 and 8",
        {},
    ),
}
HEALTHY = {
    "idle": (nano(0, 0, 0), "idle over 3 samples"),
    "a blip": (nano(0, 0, 99, 0, 0), "idle over 5 samples"),
    "camera rate": (nano(40, 45, 38, 42), "time to spare: 41% busy"),
    "loading, then work": (nano(0, 0, 0, 0, 0, core=100) + nano(40, 40, 40), "time to spare"),
    "desktop": (dmon(*[25] * 9, clock=300), "time to spare"),
    "power cap": (reasons({"SW Power Cap"}), "normal under a heavy load"),
    "sleeping laptop": (reasons({"Idle", "SW Power Cap", "SW Thermal Slowdown"}, load=0), "0% busy"),
    "old ecc": ("ECC Errors\n  Aggregate\n    DRAM Uncorrectable  : 4\n", "lifetime"),
    "benchmark": (trtexec(2, 2.97), "sets the pace: it computed for 99%"),
    "batching helps": (batches(b1=8, b8=2), "saves 75%"),
    "one batch": (batches(b8=2.5), "20 ms is for a batch of 8: 2.5 ms an image"),
}


@pytest.mark.parametrize("case", LIMITS)
def test_the_limit_is_named_with_its_figures(case):
    text, cause, words, details = LIMITS[case]
    diagnosis = trtdebug.diagnose(text=text)
    incident = diagnosis.incidents[0]
    assert (diagnosis.verdict, incident.causes[0].id) == ("degraded", cause)
    assert words in incident.summary
    assert details.items() <= incident.details.items()


@pytest.mark.parametrize("case", HEALTHY)
def test_a_healthy_log_raises_no_alarm(case):
    text, words = HEALTHY[case]
    diagnosis = trtdebug.diagnose(text=text)
    assert not diagnosis.incidents
    assert words in notes(diagnosis)


def test_a_busy_card_is_a_limit_only_beside_a_benchmark():
    busy = dmon(0, 98, 100, 99, bus=92)
    alone = trtdebug.diagnose(text=busy)
    assert (alone.incidents, "98% or more in 3 of 4" in notes(alone)) == ((), True)
    (incident,) = trtdebug.diagnose(text=busy + trtexec(1, 2.97)).incidents
    assert (incident.causes[0].id, incident.details["bus_load"]) == ("gpu-bound", "92")


def test_saturation_rules_out_memory_and_heat_and_leads_other_warnings():
    other = "WARNING: Using an engine plan file across different models of devices is not recommended\n"
    first, second = trtdebug.diagnose(text=other + nano(99, 99, 99, degrees=36)).incidents
    assert (first.causes[0].id, second.causes[0].id) == ("gpu-bound", "engine-device-mismatch")
    why = first.causes[0].evidence[0].text
    assert "2,000 of 3,964 MB (50%)" in why
    assert "36 C or less" in why


def test_only_a_precision_that_the_device_has_is_offered():
    assert trtdebug.diagnose(text=nano(99, 99, 99)).incidents[0].details["faster_precision"] == "FP16"
    in_fp16 = trtdebug.diagnose(text=nano(99, 99, 99) + batches(b1=500))
    assert "faster_precision" not in in_fp16.incidents[0].details


@pytest.mark.parametrize("monitor", [nano, dmon])
def test_a_long_record_is_counted_whole_and_plotted_short(monitor):
    diagnosis = trtdebug.diagnose(text=monitor(*[0] * 500, *[99] * 20_000, *[0] * 500))
    assert "20,000 of 21,000 samples" in diagnosis.summary + notes(diagnosis)
    load = diagnosis.series[0]
    assert (load.name, load.values[0], max(load.values), load.values[-1]) == ("GPU load", 0, 99, 0)
    assert len(load.values) <= 240


@pytest.mark.parametrize(("degrees", "limit", "hot"), [(74, 75, True), (70, 75, False), (70, "N/A", False)])
def test_a_card_is_hot_at_its_own_limit(degrees, limit, hot):
    text = f"Temperature\n  GPU Current Temp : {degrees} C\n  GPU Max Operating Temp : {limit} C\n"
    found = [
        (incident.causes[0].id, incident.root.line) for incident in trtdebug.diagnose(text=text).incidents
    ]
    assert found == [("power-or-thermal", 2)] * hot


@pytest.mark.parametrize("end_to_end", ["", "end to end 80.1 ms, "])
def test_averages_stand_in_for_a_missing_summary(end_to_end):
    line = "[I] Average on 10 runs - GPU latency: {} ms - Host latency: 41 ms ({}enqueue 2 ms)\n"
    diagnosis = trtdebug.diagnose(text="".join(line.format(time, end_to_end) for time in (40, 55, 39)))
    assert not diagnosis.incidents
    (note,) = diagnosis.notes
    assert note.text.startswith("the GPU sets the pace: 40") and "at most 2" in note.text
