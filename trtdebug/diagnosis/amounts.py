"""New values for an application's numeric settings, worked out from the user's own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from trtdebug.catalog import applications
from trtdebug.catalog.entries import Amount, Fix
from trtdebug.catalog.findings import say
from trtdebug.diagnosis.runs.chains import Chain
from trtdebug.model import Shown, Step
from trtdebug.quantities import listed


def shown_in(chain: Chain, shown: Sequence[Shown]) -> dict[str, str]:
    """Return the number that each pattern last found in the chain's run, up to its error."""
    root = chain.root
    return {
        each.pattern: each.number
        for each in shown
        if each.file == root.file and chain.run.first_line <= each.line <= (root.line or 0)
    }


def with_changes(step: Step, fix: Fix, values: dict[str, str]) -> Step:
    """Put the changes that `fix` asks for before its own text and code."""
    lower, higher = list(_lower(fix.lower, values)), list(_higher(fix.higher, values))
    sentences = [
        say(f"amount.{verb}", settings=listed([change.text for change in changes]))
        for verb, changes in (("lower", lower), ("raise", higher))
        if changes
    ]
    codes = (each.code for each in (*lower, *higher, step) if each.code)
    return Step(" ".join((*sentences, step.text)), " ".join(codes))


def _lower(amounts: Sequence[Amount], values: dict[str, str]) -> Iterator[Step]:
    for amount in amounts:
        own = _own(amount, values)
        old = min(amount.defaults, default=None) if own is None else own
        if fits := values.get(amount.fits):
            yield _change(amount, own, float(fits.replace(",", "")), values)
        elif old is None:
            yield _change(amount, own, None, values)
        elif old > amount.least:
            units = round(old * amount.factor / amount.unit, 6) // 1  # 0.6 / 0.05 is just under 12
            yield _change(amount, own, max(units * amount.unit, amount.least), values)


def _higher(amounts: Sequence[Amount], values: dict[str, str]) -> Iterator[Step]:
    for amount in amounts:
        own = _own(amount, values)
        if own is None:
            is_a_raise = max(amount.defaults, default=amount.most) < amount.most
            yield _change(amount, own, amount.most if is_a_raise else None, values)
        elif own < amount.most:
            yield _change(amount, own, amount.most, values)


def _own(amount: Amount, values: dict[str, str]) -> float | None:
    """A zero or less may leave the choice to the application, and then a later pattern shows its choice."""
    command = values.get("command", "")
    found = (values.get(pattern) or applications.number_in(command, pattern) for pattern in amount.shown)
    numbers = [float(number) for number in found if number]
    return min(numbers, key=lambda number: number <= 0, default=None)


def _change(amount: Amount, own: float | None, new: float | None, values: dict[str, str]) -> Step:
    if own is not None:
        remarks = [say("amount.own", own=_written(own))]
    else:
        remarks = [say("amount.unknown")] if values else []  # `explain` has no log
        if amount.defaults:
            remarks.append(say("amount.default", default=" to ".join(map(_written, amount.defaults))))
    text = amount.option.rstrip(" =") + (f" ({'; '.join(remarks)})" if remarks else "")
    return Step(text, "" if new is None else amount.option + _written(new))


def _written(number: float) -> str:
    return f"{round(number, 4):.12g}"
