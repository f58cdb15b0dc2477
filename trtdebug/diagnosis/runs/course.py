"""How a run went between its errors: where it was at work, and where it ends."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable

from trtdebug.diagnosis.runs.chains import Run
from trtdebug.model import Event, Glimpses
from trtdebug.observations import Ended

_LINES_OF_WORK = 3  # a progress bar is drawn once more as its program dies
_LONGEST_LINE = 240
_A_WORD_OF_WORK = r"step|epoch|iter|batch|frame|episode|loss|/s|/it|fps|20\d"  # a far quicker search
_WORK = (
    r"\b(?:steps?|epoch|iter(?:ation)?|batch|frame|episode)['\"]?[ :=\[]+\d|\bloss['\"]?[ :=]+\d"
    r"|\d ?(?:it/s|s/it|s/step|fps\b|tok(?:en)?s?/s)|token/s|http/[\d.]+\" 20\d|\| 200 \|"
)
# A stack, an error, source code, or the summary that Weights & Biases prints after a crash too.
_NOT_WORK = r"error|fail|^wandb:|^=====|^\s*(?:frame \d|file )|0x|\w=\w+[,)]"
_SERVED = r'HTTP/[\d.]+" 20\d|\| 200 \|'
_LINES_OF_CALM = 5
_INFORMS = r"\bINFO\b|\[(?:I|info)\]"
_BEGINS_AN_ENGINE = r"(?i)building (?:\w+ ){0,2}engine|timing cache in use"
_ENDS_AN_ENGINE = r"(?i)engine (?:generation completed|built)"
_WINDS_UP = r"(?i)error|fail|shut|clean|stop|exit|clos|finish|releas|destroy|unload|terminat|kill|abort"


class Course:
    """What one run shows of itself, from its events and the lines that the reader kept around them."""

    def __init__(self, run: Run, glimpses: Glimpses, lines_in_the_log: int) -> None:
        self._run = run
        self._glimpses = glimpses
        self.last_line = (run.next_begins or lines_in_the_log + 1) - 1
        ends = (event.seen for event in run.events if isinstance(event.seen, Ended))
        self.exited_with_0 = any(end.status == 0 and end.ended_by == "exit" for end in ends)
        # A build finishes its other parts before it gives up.
        failed_steps = (each for each in run.events if each.role == "doubt" or "unbuilt" in each.details)
        gave_up = max((line for each in failed_steps for line in lines_of(each)), default=0)
        self._progress = [
            each
            for each in run.with_role("progress")
            if "built" not in each.details or max(lines_of(each)) > gave_up
        ]
        self._milestones = sorted(line for event in self._progress for line in lines_of(event))
        self._successes = self.lines_with("success")
        self._deaths = sorted(line for event in run.events if event.fatal for line in lines_of(event))
        self._may_pass: dict[object, bytearray] = defaultdict(lambda: bytearray([True]) * len(glimpses.lines))
        self._stops = self.lines_with("stop")
        self._dividers = self.lines_with("divider")

    def worked(self, after: int, before: int | None = None) -> bool:
        """Tell whether the program did its work between two lines, or from the first to the run's end."""
        before = self.last_line + 1 if before is None else before
        if before - after <= 1:
            return False
        if _count(self._milestones, after, before):
            return True
        return before - after > _LINES_OF_WORK and self._has(_LINES_OF_WORK, _shows_work, after, before)

    def carried_on(self, after: int) -> bool:
        """Tell whether it served a request, or calmly logged other things: weaker signs than work."""
        end = self.last_line + 1
        return self._has(_LINES_OF_CALM, _is_calm, after, end) or self._has(1, _serves, after, end)

    def said_more(self, after: int) -> bool:
        """Tell whether it logged even one calm line or one step, which is enough after a mere warning."""
        return any(self._has(1, holds, after, self.last_line + 1) for holds in (_is_calm, _shows_work))

    def was_up(self, before: int) -> bool:
        """Tell whether the program had said that it was ready, or done."""
        return bool(_count(self._milestones, 0, before))

    def was_at_work(self, before: int) -> bool:
        """Tell whether it had said that it was ready, worked, or served a request."""
        return self.was_up(before) or self.worked(0, before) or self.served(before)

    def served(self, before: int) -> bool:
        return self._has(1, _serves, 0, before)

    def built_a_package(self, after: int) -> bool:
        """Tell whether the next thing that it got done was a build."""
        builds = (each for each in self._progress if "built" in each.details)
        return any(
            line > after and not self.worked(after, line) for each in builds for line in lines_of(each)
        )

    def built_an_engine_anew(self, after: int) -> bool:
        """Tell whether a build began after this line, and ended well."""
        phases = self._run.with_role("context")
        begins, ends = (
            max((max(lines_of(each)) for each in phases if re.search(words, each.text)), default=0)
            for words in (_BEGINS_AN_ENGINE, _ENDS_AN_ENGINE)
        )
        return after < begins < ends

    def is_divided(self, first: int, second: int) -> bool:
        """Tell whether two lines are from different processes, as two of CTest's tests are."""
        return bool(_count(self._dividers, first, second + 1))

    def succeeded(self, after: int) -> bool:
        return self.exited_with_0 or bool(self._successes and self._successes[-1] >= after)

    def failed(self, after: int) -> bool:
        return bool(self._deaths) and self._deaths[-1] > after

    def was_told_to_stop(self, after: int, before: int) -> bool:
        return bool(_count(self._stops, after, before))

    def _has(self, count: int, holds: Callable[[str], object], after: int, before: int) -> bool:
        """Tell whether so many of the run's kept lines between these two pass a test. None fails it twice."""
        numbers, lines = self._glimpses.numbers, self._glimpses.lines
        may_pass = self._may_pass[holds]
        place = bisect_right(numbers, max(after, self._run.first_line - 1))
        end = bisect_left(numbers, min(before, self.last_line + 1))
        while count and (place := may_pass.find(True, place, end)) >= 0:
            may_pass[place] = bool(holds(lines[place][:_LONGEST_LINE]))
            count -= may_pass[place]
            place += 1
        return not count

    def lines_with(self, role: str) -> list[int]:
        return sorted(line for event in self._run.with_role(role) for line in lines_of(event))


def lines_of(event: Event) -> list[int]:
    """Return the lines of the event's first and last sightings."""
    return [line for line in (event.line, event.last_line) if line]


def _shows_work(line: str) -> bool:
    line = line.lower()
    return bool(
        re.search(_A_WORD_OF_WORK, line) and re.search(_WORK, line) and not re.search(_NOT_WORK, line)
    )


def _is_calm(line: str) -> bool:
    return bool(re.search(_INFORMS, line) and not re.search(_WINDS_UP, line))


def _serves(line: str) -> bool:
    return bool(re.search(_SERVED, line))


def _count(lines: list[int], after: int, before: int) -> int:
    return bisect_left(lines, before) - bisect_right(lines, after)
