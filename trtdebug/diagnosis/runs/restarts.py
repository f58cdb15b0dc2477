"""A program that dies of the same error twice, with work in between, was started again."""

from __future__ import annotations

from trtdebug.diagnosis.runs.course import Course
from trtdebug.model import Event


def by_attempt(failures: list[Event], course: Course) -> list[Event]:
    """Return the failures, with the last attempt's repeats of earlier errors as events of their own."""
    if not (last_death := max((_died_before(each, course) for each in failures), default=0)):
        return failures
    apart = []
    for event in failures:
        back = event.comeback
        if back and (event.line or 0) <= last_death < (back.event.line or 0):
            repeats = event.repeats - back.earlier_repeats
            apart.append(event._replace(repeats=back.earlier_repeats, last_line=back.paused_on))
            apart.append(
                back.event._replace(repeats=repeats, last_line=event.last_line if repeats > 1 else None)
            )
        else:
            apart.append(event)
    return sorted(apart, key=lambda event: event.line or 0)


def _died_before(event: Event, course: Course) -> int:
    """Return the line on which it ended the attempt before the last, or 0."""
    back = event.comeback
    if not back or not event.fatal or event.ranks:  # the ranks of one job die one after another
        return 0
    is_a_death = event.handling == "uncaught" or any(code.family == "signal" for code in event.codes)
    is_restarted = is_a_death and course.worked(back.paused_on, back.event.begins or back.event.line)
    return back.paused_on if is_restarted else 0
