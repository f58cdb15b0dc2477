import pytest

import trtdebug
from trtdebug.parsers.monitors.nvidia_smi_query import QueryParser
from trtdebug.parsers.monitors.nvidia_smi_table import TableParser


def read(parser, *blocks):
    first_line = 1
    for block in blocks:
        parser.read_bulk(block, first_line)
        first_line += block.count("\n")
    return list(parser.finish())


def flag_lines(telemetry):
    return {flag: (found.line.number, found.samples) for flag, found in telemetry.flags.items()}


def test_dmon_keeps_gpus_apart_across_blocks_and_other_output():
    header = (
        "#Time        gpu    pwr  gtemp  mtemp     sm    mem   mclk   pclk  pviol  tviol\n"
        "#HH:MM:SS    Idx      W      C      C      %      %    MHz    MHz      %   bool\n"
    )
    rows = (
        " 10:00:01      0    240     71      -     97     40   9501   1800     12      0\n"
        " 10:00:01      1     20     35      -      -      -    405    210      0      0\n"
    )
    first, second = read(TableParser("log"), header + rows, "epoch 2\n" + rows + header + rows)
    assert (first.device, first.total, first.working) == ("0", 3, {97: 3})
    assert flag_lines(first) == {"power-cap": (3, 3)}
    sample = first.samples[1]
    assert (sample.line.number, sample.power, sample.temperature, sample.clock) == (6, 240, 71, 1800)
    assert (second.device, second.working, second.samples[0].load) == ("1", {}, None)


def test_csv_with_units_and_a_reason_mask():
    (telemetry,) = read(
        TableParser("log"),
        "timestamp, name, utilization.gpu [%], memory.used [MiB], "
        "power.draw [W], clocks_event_reasons.active\n"
        "2025/01/02 10:00:00.100, Tesla T4, 100 %, 9000 MiB, [N/A], 0x0000000000000000\n"
        "2025/01/02 10:00:01.100, Tesla T4, 98 %, 9100 MiB, 69.50 W, 0x0000000000000048\n"
        "so, as you see, it is slow, and, well, hot\n",
    )
    assert (telemetry.total, telemetry.working, telemetry.peaks) == (2, {100: 1, 98: 1}, {"memory": 9100})
    assert [sample.power for sample in telemetry.samples] == [None, 69.5]
    assert flag_lines(telemetry) == {"slowdown": (3, 1), "heat": (3, 1)}


def test_a_narrow_table_ends_at_other_output():
    (telemetry,) = read(TableParser("log"), "utilization.gpu [%]\n50 %\n60 %\n$ wc -l x\n99 x\n")
    assert telemetry.working == {50: 1, 60: 1}


def test_the_command_alone_is_no_table():
    assert (
        read(TableParser("log"), "nvidia-smi --query-gpu=utilization.gpu,memory.used --format=csv\n12, 13\n")
        == []
    )


def test_query_tells_gpus_and_counters_apart():
    first, second = read(
        QueryParser("log"),
        """GPU 00000000:17:00.0
    Clocks Event Reasons
        SW Power Cap                      : Active
        HW Slowdown                       : Not Active
    Clocks Event Reasons Counters
        SW Thermal Slowdown               : 95000000 us
    FB Memory Usage
        Total                             : 16384 MiB
        Used                              : 1200 MiB
    BAR1 Memory Usage
        Total                             : 256 MiB
    ECC Errors
        Volatile
            DRAM Uncorrectable            : 0
        Aggregate
            DRAM Uncorrectable            : 3
    Clocks
        SM                                : 1200 MHz
    Max Clocks
        SM                                : 1590 MHz
GPU 00000000:65:00.0
    Ecc Mode
        Pending                           : Enabled
    ECC Errors
        Volatile
            Single Bit
                Total                     : 40
            Double Bit
                Total                     : 2
    Remapped Rows
        Pending                           : Yes
""",
    )
    assert flag_lines(first) == {"power-cap": (3, 1), "old-ecc": (16, 1)}
    assert first.peaks == {"memory_total": 16384, "memory": 1200, "clock": 1200, "top_clock": 1590}
    assert (second.device, flag_lines(second)) == (
        "00000000:65:00.0",
        {"ecc": (29, 1), "bad-memory": (31, 1)},
    )
    assert (first.throttled, second.throttled) == ({"SW Thermal Slowdown": (6, 95)}, {})


@pytest.mark.parametrize(("microseconds", "noted"), [(95_000_000, True), (900, False)])
def test_time_spent_throttled_is_noted_from_a_second_on(microseconds, noted):
    text = f"    Clocks Event Reasons Counters\n        SW Thermal Slowdown   : {microseconds} us\n"
    lines = [note.line for note in trtdebug.diagnose(text=text).notes if "SW Thermal Slowdown" in note.text]
    assert lines == [2] * noted


@pytest.mark.parametrize("label", ["GPU T.Limit Temp", "GPU Current T.Limit Temp"])
def test_query_finds_the_temperature_limit_from_the_headroom(label):
    text = f"    Temperature\n        GPU Current Temp   : 74 C\n        {label}   : 11 C\n"
    (telemetry,) = read(QueryParser("log"), text)
    assert telemetry.peaks == {"temperature": 74, "top_temperature": 85}
