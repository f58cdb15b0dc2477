"""Made-up logs in real formats, for the benchmarks."""

import json
import os
import random
from collections.abc import Callable, Iterator
from pathlib import Path

FAULT = (
    "[03/04/2026-10:15:09] [TRT] [E] IExecutionContext::enqueueV3: Error Code 1: Cuda Runtime "
    "(an illegal memory access was encountered)\n"
)
Lines = Callable[[random.Random], Iterator[str]]


def verbose(dice: random.Random) -> Iterator[str]:
    """A verbose engine build, with "error" in its layers' names and harmless lines that look like trouble."""
    while True:
        layer = f"/error_map/stage{dice.randrange(9)}/block.{dice.randrange(40)}/conv{dice.randrange(4)}/Conv"
        stamp = f"[03/04/2026-10:{dice.randrange(60):02}:{dice.randrange(60):02}] [V] [TRT]"
        strides = f"({dice.randrange(1 << 22)},{dice.randrange(4096)},{dice.randrange(256)},1)"
        yield (
            f"{stamp} *************** Autotuning format combination: Half{strides} "
            f"-> Float{strides} ***************\n"
        )
        yield f"{stamp} --------------- Timing Runner: {layer} (CaskConvolution[0x80000009])\n"
        for _ in range(dice.randrange(4, 30)):
            tactic = f"0x{dice.getrandbits(64):016x}"
            tile = "x".join(str(2 ** dice.randrange(5, 9)) for _ in range(3))
            name = f"sm80_xmma_fprop_implicit_gemm_f16f16_f16f32_nhwckrsc_nhwc_tilesize{tile}_stage3"
            yield f"{stamp} Tactic Name: {name} Tactic: {tactic} Time: {dice.random():.7f}\n"
            if dice.random() < 0.5:
                yield f"{stamp} Tactic: {tactic} Time: {dice.random():.7f}\n"
        yield (
            f"{stamp} {layer} (CaskConvolution[0x80000009]) profiling "
            f"completed in {dice.random():.5f} seconds.\n"
        )
        if dice.random() < 0.01:
            yield f"{stamp} Skipping tactic {tactic} due to exception Cask convolution execution\n"
        if dice.random() < 0.2:
            yield f"{stamp} Setting a default because quantization data is missing for {layer}\n"
            yield f"{stamp} Registering tensor: {layer}_output_0 for ONNX tensor: {layer}_output_0\n"
            yield f"{stamp} Searching for input: onnx::Conv_{dice.randrange(999)}\n"
            yield f"{stamp} >>>>>>>>>>>>>>> Chose Runner Type: CaskConvolution Tactic: {tactic}\n"


def coloured(dice: random.Random) -> Iterator[str]:
    return (f"\x1b[38;5;13m{line[:-1]}\x1b[0m\r\n" for line in verbose(dice))


def docker_json(dice: random.Random) -> Iterator[str]:
    return map(as_docker_json, verbose(dice))


def as_docker_json(line: str) -> str:
    record = {"log": line, "stream": "stderr", "time": "2026-03-04T10:15:09.123456789Z"}
    return json.dumps(record, separators=(",", ":")) + "\n"


def sanitizer_flood(dice: random.Random) -> Iterator[str]:
    while True:
        block, thread = dice.randrange(1, 4000), dice.randrange(256)
        offset = (block * 256 + thread) * 4
        yield (
            "========= Invalid __global__ write of size 4 bytes\n"
            "=========     at fill_rows+0x90 in rows.cu:12\n"
            f"=========     by thread ({thread},0,0) in block ({block},0,0)\n"
            f"=========     Access to {0x7F3A1C000000 + offset:#x} is out of bounds\n"
            f"=========     and is {offset - 1023:,} bytes after the nearest "
            "allocation at 0x7f3a1c000000 of size 1,024 bytes\n"
            "========= \n"
        )


def destructor_storm(dice: random.Random) -> Iterator[str]:
    places = ("cudaResources.cpp::~ScopedCudaEvent::24", "defaultAllocator.cpp::deallocate::42")
    while True:
        yield (
            f"[03/04/2026-10:15:{dice.randrange(60):02}] [TRT] [E] 1: [{dice.choice(places)}] "
            "Error Code 1: Cuda Runtime (an illegal memory access was encountered)\n"
        )


def thread_asserts(dice: random.Random) -> Iterator[str]:
    while True:
        yield (
            "../aten/src/ATen/native/cuda/Indexing.cu:1284: indexSelectLargeIndex: "
            f"block: [{dice.randrange(900)},0,0], "
            f"thread: [{dice.randrange(128)},0,0] Assertion `srcIndex < srcSelectDimSize` failed.\n"
        )


def tegrastats(dice: random.Random) -> Iterator[str]:
    while True:
        cores = ",".join(f"{dice.randrange(40)}%@1479" for _ in range(4))
        heat = " ".join(
            f"{part}@{dice.randrange(60, 90) / 2:g}C" for part in ("PLL", "CPU", "GPU", "AO", "thermal")
        )
        power = " ".join(f"POM_5V_{rail} {dice.randrange(100, 8000)}/4200" for rail in ("IN", "GPU", "CPU"))
        yield (
            f"RAM {dice.randrange(2400, 2700)}/3964MB (lfb 120x4MB) SWAP 0/1982MB (cached 0MB) CPU [{cores}] "
            f"EMC_FREQ {dice.randrange(40)}%@1600 GR3D_FREQ "
            f"{dice.choice((99, 99, 99, 97, 0))}%@921 {heat} {power}\n"
        )


def journal(dice: random.Random) -> Iterator[str]:
    """The journal of a host on the internet: nearly every line has an address that no other has."""
    while True:
        stamp = f"Mar  4 10:{dice.randrange(60):02}:{dice.randrange(60):02} gpu-box7"
        address = ".".join(str(dice.randrange(30, 120)) for _ in range(4))
        port, process = dice.randrange(1024, 65536), dice.randrange(1000, 99999)
        mac = dice.randbytes(6).hex(":")
        yield dice.choice(
            (
                f"{stamp} sshd[{process}]: Connection closed by {address} port {port} [preauth]\n",
                f"{stamp} sshd[{process}]: Invalid user guest{process} from {address} port {port}\n",
                f"{stamp} kernel: [UFW BLOCK] IN=eth0 OUT= MAC={mac} SRC={address} DST=192.168.1.20 "
                f"LEN=40 TOS=0x00 PREC=0x00 TTL=243 ID={process} PROTO=TCP SPT={port} DPT=23 SYN\n",
            )
        )


def tracebacks(dice: random.Random) -> Iterator[str]:
    """A server that logs an exception for each request, and never the same one."""
    while True:
        yield "INFO request accepted\nTraceback (most recent call last):\n"
        for _ in range(4):
            yield f'  File "/app/{word(dice)}.py", line {dice.randrange(900)}, in {word(dice)}\n'
            yield f"    {word(dice)}()\n"
        yield f"{dice.choice(('KeyError', 'ValueError', 'RuntimeError'))}: {word(dice)} {word(dice)}\n"


def word(dice: random.Random) -> str:
    """Return letters that are no hexadecimal digits, so that no two lines fold into one."""
    return dice.randbytes(8).translate(b"ghijklmnopqrstuv" * 16).decode()


def write(path: Path, lines: Lines, size: int, ending: str = "", *, repeats: bool = True) -> Path:
    """Write about `size` bytes. If `repeats`, the text starts again after 50 MB."""
    pieces, length = [], 0
    for line in lines(random.Random(1)):
        pieces.append(line)
        length += len(line)
        if length >= size or (repeats and length >= 50_000_000):
            break
    block = "".join(pieces).encode()
    with path.open("wb") as file:
        for _ in range(max(round(size / len(block)), 1)):
            file.write(block)
        file.write(ending.encode())
        file.flush()
        os.fsync(file.fileno())  # or the kernel writes it out while the clock runs
    return path
