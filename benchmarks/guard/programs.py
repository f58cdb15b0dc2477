"""Builds the benchmark's programs. TENSORRT_INCLUDE and TENSORRT_LIBRARY name TensorRT's headers and file."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def compiled(folder, source):
    """Return the program, having built it unless the folder has it."""
    program = folder / Path(source).stem
    if not program.exists():
        options = ["-lcublas"] if source == "faults.cu" else []
        if source == "inference.cpp":
            library = Path(os.environ["TENSORRT_LIBRARY"])
            options = [f"-I{os.environ['TENSORRT_INCLUDE']}", f"-L{library.parent}", f"-l:{library.name}"]
            options += [f"-Xlinker=-rpath,{library.parent}"]
        architecture = os.environ.get("CUDA_ARCHITECTURE", "native")
        command = ["nvcc", "-w", "-g", "-O2", "-lineinfo", f"-arch={architecture}", HERE / source, *options]
        subprocess.run([*command, "-o", program], check=True)
    return program


def engine(folder, name):
    if not (folder / name).exists():
        subprocess.run([sys.executable, HERE / "loops.py", folder, "build"], check=True)
    return folder / name
