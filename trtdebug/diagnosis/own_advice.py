"""What the program itself tells the user to do, in its error or just below it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trtdebug.catalog.findings import say
from trtdebug.diagnosis.runs.chains import Chain
from trtdebug.logs.wrapping import starts_a_record
from trtdebug.model import Line, Note
from trtdebug.parsers.text.mentions import without_logger

_SHOWN_WHOLE = 400  # a report cuts the middle out of a longer line
_LONGEST_SENTENCE = 300
_MOST_SENTENCES = 2
_CHANGE = (
    r"(?:(?:un)?set|use|using|pass|add|export|enabl|disabl|(?:re|un)?install|upgrad|downgrad|updat|increas"
    r"|decreas|reduc|lower|rais|remov|specify|provid|switch|rebuild|recompil|restart|re-?run"
    r"|make sure|ensure)"
)
_REMEDY = (
    rf"\b(?:please|try|consider|you (?:can|may|should|must|need to))(?: to| also)? {_CHANGE}"
    rf"|^(?:hint: |to \w[^,]{{0,120}}, )?{_CHANGE}e? (?:the environment|[`'\"-]|(?-i:[A-Z]+_))"
    r"|^(?:try|consider) \w+ing |^to (?:fix|solve|resolve|avoid|work around) |^workaround:"
)
# Printed with every error of a kind, or only a way to get more output or to hide the error.
_STOCK = (
    r"launch_blocking|cuda_dsa|alloc_conf|max_split_size|debug|verbos|torch_logs|trace|full_error|logging"
    r"|deduplicat|more (?:information|detail)|report|suppress"
)
_ANOTHER_MESSAGE = r"warn|deprecat"


def quoted(chain: Chain) -> Iterator[Note]:
    """Yield the remedy as a quotation, unless the report already shows it as part of the error's line."""
    for line in _message(chain):
        sentences = re.split(r"(?<=[.!?])(?<!e\.g\.)\s+", line.text)
        if len(line.text) > _SHOWN_WHOLE and not line.text.endswith("."):
            sentences.pop()  # the line may have been cut
        if remedies := [each for each in sentences if _is_a_remedy(each)]:
            words = " ".join(remedies[:_MOST_SENTENCES])
            yield Note(say("incident.own-advice", text=words), chain.root.file, line.number)
            return


def _message(chain: Chain) -> Iterator[Line]:
    """A logger may put its prefix before each line of one message; another prefix begins another message."""
    root = chain.root
    if root.quoted:  # what follows a quotation is a person's
        return
    if len(root.text) > _SHOWN_WHOLE:
        yield Line(root.line or 0, root.text)
    prefix = root.text.removesuffix(without_logger(root.text))
    for line in (each for each in root.excerpt if each.number > (root.line or 0)):
        text = line.text.removeprefix(prefix.rstrip()).strip()
        is_another = starts_a_record(text) or re.search(_ANOTHER_MESSAGE, text, re.IGNORECASE)
        if is_another or not chain.run.holds(line.number):
            return
        if text not in root.text:
            yield Line(line.number, text)


def _is_a_remedy(sentence: str) -> bool:
    """One that ends in a colon or a comma goes on in the next line, and would mislead by itself."""
    is_whole = len(sentence) <= _LONGEST_SENTENCE and not sentence.endswith((":", ","))
    return is_whole and bool(re.search(_REMEDY, sentence, re.I)) and not re.search(_STOCK, sentence, re.I)
