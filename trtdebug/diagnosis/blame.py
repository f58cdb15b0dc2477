"""Whether a failure is the GPU's at all, which decides the causes that it can have."""

from __future__ import annotations

from dataclasses import replace

from trtdebug import cause_ids
from trtdebug.catalog import open_errors
from trtdebug.catalog.causes import Catalog
from trtdebug.catalog.findings import say
from trtdebug.diagnosis import ranking, software
from trtdebug.diagnosis.circumstances import Circumstances
from trtdebug.diagnosis.runs.chains import Chain, Run, is_not_the_gpus, speaks_of_a_gpu, suspected
from trtdebug.model import Event, Suspect
from trtdebug.parsers.text.error_codes import mentions_gpu


def candidates(chain: Chain, circumstances: Circumstances, catalog: Catalog) -> list[ranking.Candidate]:
    """Return the causes to show, best first."""

    def rank(events: list[Event], run: Run = chain.run) -> list[ranking.Candidate]:
        return ranking.rank(Chain(run, events, chain.linked), circumstances, catalog)

    root, no_hints = chain.root, replace(chain.run, events=[])
    if is_not_the_gpus(root):  # neither the run's warnings nor what followed can make it the GPU's
        return rank([root], no_hints)[:1]
    if root.role == "stray" and root.fatal:  # guesses about what came of an exception are beside the point
        ranked = rank([root, *filter(_is_a_witness, chain.events)])
    else:
        ranked = rank(chain.events)
    if is_a_host_crash(root, circumstances):
        return ranking.with_its_guess_marked(
            [each for each in ranked if _may_crash_the_host(each, circumstances)]
        )
    is_foreign = _is_someone_elses(root, circumstances)
    is_named = any(each.confidence != "possible" for each in ranked)
    is_unexplained = not (is_foreign or is_named or suspected(root))
    if is_unexplained and (worded := open_errors.by_its_wording(root.text, software.raised_in(root))):
        hints = no_hints if worded[0].cause == cause_ids.NOT_GPU else chain.run
        return rank([root._replace(suspects=worded)], hints)
    if not is_foreign and (is_named or not _shows_no_gpu(chain, circumstances)):
        return ranked
    guess = Suspect(cause_ids.NOT_GPU, "possible", say("incident.no-gpu-in-it"))
    guessed = rank([root._replace(suspects=(guess,))], no_hints)
    not_ours = [each for each in guessed if each.cause.id == cause_ids.NOT_GPU]
    if is_foreign:
        return not_ours
    if root.role == "error":
        return [*not_ours, *ranked]
    if not any(each.from_the_log for each in ranked):
        return not_ours
    # A traceback says where the program went wrong, and outweighs a warning that it had got past.
    is_only_hinted = root.begins and not any(each.from_the_log for each in rank(chain.events, no_hints))
    return [*not_ours, *ranked] if is_only_hinted else [*ranked, *not_ours]


def _is_someone_elses(root: Event, circumstances: Circumstances) -> bool:
    """Python's errors about None follow a failed engine, but any other program's mistake gives them too."""
    if root.role == "consequence" and root.begins and circumstances.has("about-none"):
        return not circumstances.has("engine-code") and not circumstances.has("gpu-library")
    return circumstances.has("other-accelerator") and not mentions_gpu(root.text)


def _is_a_witness(event: Event) -> bool:
    """The runner sees how the program ended, by the kernel's out-of-memory killer for one."""
    return event.speaker == "runner" and bool(event.suspects)


def _shows_no_gpu(chain: Chain, circumstances: Circumstances) -> bool:
    """Tell whether the program gave a reason, and nothing in it or after it speaks of a GPU's work."""
    root = chain.root
    # Some of Python's own errors, such as a refused reshape, are known to us only from programs of the GPU.
    is_near_a_gpu = any(map(circumstances.has, ("tensorrt", "gpu-package"))) or _has_a_gpu_in_its_frames(root)
    is_plain_python = root.begins and not root.codes and not is_near_a_gpu
    if not (root.role == "stray" or (root.role == "error" and is_plain_python)):
        return False
    if circumstances.has("gpu-work") or circumstances.has("bare-failure"):
        return False
    if circumstances.has("bare-assertion") and (not root.begins or _has_a_gpu_in_its_frames(root)):
        return False  # only its traceback can show what it is about
    return not any(speaks_of_a_gpu(event) for event in chain.events if event.role != "consequence")


def _has_a_gpu_in_its_frames(root: Event) -> bool:
    own = range(root.begins or 0, (root.line or 0) + 1)
    return any(mentions_gpu(line.text) for line in root.excerpt if line.number in own)


def is_a_host_crash(root: Event, circumstances: Circumstances) -> bool:
    is_a_signal = any(
        code.family in ("signal", "windows") and code.symbol != "SIGKILL" for code in root.codes
    )
    return is_a_signal or (root.role == "consequence" and circumstances.has("host-crash"))


def _may_crash_the_host(candidate: ranking.Candidate, circumstances: Circumstances) -> bool:
    """A segmentation fault, or a cause about device memory, needs some sign that a GPU had a part in it."""
    may_be_anyones = circumstances.has("segfault") and not (
        circumstances.applications or circumstances.has("gpu-package")
    )
    if candidate.cause.group != "Memory access" and not may_be_anyones:
        return True
    return bool(candidate.from_the_log) or circumstances.has("gpu-library")
