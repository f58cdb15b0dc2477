"""Whose kernel faulted, and what that says about an illegal access."""

from __future__ import annotations

import re

from trtdebug.catalog.findings import say, suspects
from trtdebug.model import Suspect
from trtdebug.observations import KernelPlace

_LIBRARY_KERNEL = (
    r"trtwell|trt_|__myl|nvinfer1(?!::plugin|\d*plugin)|genericReformat|cuInt8|cuEltwise|cuScale|cask|xmma|cudnn|cublas|nvjet"
    r"|\bsm\d\d\w?_|(?:maxwell|pascal|volta|turing|ampere|hopper)_|cutlass_\d|implicit_(?:convolve|gemm)|gem[mv]\w*_kernel"
    r"|generatedNativePointwise|at::native|_ZN2at6native|nppi|nccl\w*Kernel"
)


def is_library_kernel(name: str) -> bool:
    """Tell whether the kernel is one of TensorRT's, cuDNN's, cuBLAS's or PyTorch's own."""
    return re.search(_LIBRARY_KERNEL, name) is not None


def by_owner(kernel: str, known: str = "") -> tuple[Suspect, ...]:
    """Return the causes of an illegal access when little is `known` but the kernel's name."""
    if is_library_kernel(kernel):
        return suspects("access.library-kernel", known=known and f"{known}; ")
    if kernel:
        return suspects("access.own-kernel", known=known or say("access.from-own-kernel"))
    return suspects("access.any-kernel", known=known)


def details_of(place: KernelPlace, address: int | None = None) -> dict[str, str]:
    """Return what is known of a place, as a report shows it."""
    return {
        name: value if isinstance(value, str) else f"({','.join(map(str, value))})"
        for name, value in place._asdict().items()
        if value
    } | ({} if address is None else {"address": f"{address:#x}"})
