"""An nvidia-bug-report is the history of a machine, and of no one run."""

from __future__ import annotations

from collections.abc import Sequence

from trtdebug.catalog.findings import say
from trtdebug.diagnosis.runs.chains import MACHINE_WIDE, Chain, names_its_cause, suspected
from trtdebug.model import Event, Fact, Finding, Note
from trtdebug.parsers.text.error_codes import mentions_gpu

_MOST_OTHER_TROUBLES = 6


def summarise(chains: Sequence[Chain]) -> tuple[list[Chain], list[Note]]:
    """Return the trouble that matters most, with a note on each other kind that the driver had."""
    ours = sorted(filter(_is_the_drivers, chains), key=_weight, reverse=True)
    kinds: dict[object, Chain] = {}
    for chain in ours:
        kinds.setdefault(chain.root.codes or tuple(suspected(chain.root)[:1]), chain)
    others = [chain.root for chain in kinds.values()][1 : 1 + _MOST_OTHER_TROUBLES]
    texts = (say("incident.also-on-the-machine", text=(root.text or root.summary)[:160]) for root in others)
    return ours[:1], [Note(text, root.file, root.line) for text, root in zip(texts, others, strict=True)]


def _is_the_drivers(chain: Chain) -> bool:
    """The report also holds the logs of X and of old installers, and the errors of the tools that it ran."""
    root = chain.root
    is_about_the_gpu = root.codes or "NVRM" in root.text or mentions_gpu(root.text)
    is_from_dmesg = root.speaker == "kernel" and root.role != "consequence" and is_about_the_gpu
    return bool(is_from_dmesg) or _is_machine_wide(chain)


def _is_machine_wide(chain: Chain) -> bool:
    return not MACHINE_WIDE.isdisjoint(suspected(chain.root)[:1])


def _weight(chain: Chain) -> tuple[object, ...]:
    """The kernel says why, where a tool only fails; and its latest word is the nearest to today's state."""
    root = chain.root
    return (
        root.role != "warning",
        _is_machine_wide(chain),
        names_its_cause(root),
        root.speaker == "kernel",
        root.last_line or root.line or 0,
    )


def put_right(findings: Sequence[Finding]) -> list[Event]:
    """The kernel's old calls for the open modules are answered, if the log later shows those loaded."""
    loaded = {
        each.file: each.line or 0
        for each in findings
        if isinstance(each, Fact) and each.name == "kernel_module"
    }
    calls = [
        each
        for each in findings
        if isinstance(each, Event) and "open kernel modules" in each.text
        if (each.last_line or each.line or 0) < loaded.get(each.file, 0)
    ]
    answered = {(each.file, each.line or 0) for each in calls}
    failed_starts = (
        each for each in findings if answered and isinstance(each, Event) and "RmInitAdapter" in each.text
    )
    return calls + [each for each in failed_starts if (each.file, (each.line or 0) - 1) in answered]
