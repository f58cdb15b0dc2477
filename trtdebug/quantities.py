"""Numbers as a report writes them."""

from collections.abc import Sequence


def count(number: int, noun: str, plural: str = "") -> str:
    """Return `1 line` or `2,048 lines`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 0.001 else "0"


def shape_text(extents: Sequence[int] | None) -> str:
    """Return `8x3x224x224`, as trtexec takes it."""
    return "x".join(map(str, extents or ())) or "scalar"


def listed(items: Sequence[object]) -> str:
    """Return `a, b and c`."""
    return " and ".join(filter(None, (", ".join(map(str, items[:-1])), str(items[-1]))))
