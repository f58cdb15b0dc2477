"""A mention is not an event: test names, commands, source code, diffs, commit titles and requests."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from trtdebug.logs.passage import LINES_BEFORE, Passage

STRING = r"""(?:\b[bfru]{1,2})?(?:"(?:[^"\\]|\\.)*"|(?<!\w)'(?:[^'\\]|\\.)*')"""
_PRINTS_OR_SEARCHES = (
    r"(?:[zef]?grep|rg|ag|sed|awk|echo|printf|findstr|Select-String|git (?:commit|log|grep))"
)
_TESTS = (
    r"(?:\[gw\d+\] (?:\[ *\d+%\] )?)?(?:SKIPPED|XFAIL|XPASS|PASSED) (?:\[\d+\] )?\S+\.py:",  # pytest
    r"\S+\.py::.* (?:PASSED|SKIPPED|XFAIL|XPASS)(?: [(\[].*| +\[ *\d+%\])?$|_{3,} .* _{3,}$|\s*<Function ",
    r".* \.\.\. (?:ok|skipped .*|expected failure|ignored.*)$",  # unittest and cargo
    r"\[ +(?:RUN|OK|SKIPPED|DISABLED) +\] |\s*(?:=== RUN|--- PASS:|--- SKIP:) |ok \d+ ",  # gtest, Go, TAP
    r"\s*\d+/\d+ Test +#\d+: .* Passed +[\d.]+ sec|\s*Start +\d+: \S+$",  # ctest
    r"(?:\d+: )?\s*(?:\[INFO\] )?(?:[\u2713\u2714\u2705]|\[PASS(?:ED)?\]) ",  # a check that passed
)
_COMMANDS = (
    rf"\++ (?:[\w./\[:-]+ +(?:-{{1,2}}\w|['\"])|\w+=|{_PRINTS_OR_SEARCHES} )",  # set -x
    rf"\s*(?:Run |RUN |(?:if|while|until) |! )*{_PRINTS_OR_SEARCHES} +(?:-{{1,2}}\w|['\"])",
    rf"""[^'"]{{0,200}}(?:[|;$#]|&&) *{_PRINTS_OR_SEARCHES} +(?:-{{1,2}}\w|['"])""",
)
_SHRUGS = ("+ true", "+ :")  # how `set -x` shows `|| true` after a failure
_COMMITS = (
    r"HEAD is now at [0-9a-f]{7}|Previous HEAD position was |Subject: |Merge (?:pull request|branch) ",
    r"\[[\w./-]{1,100} (?:\(root-commit\) )?[0-9a-f]{7,12}\] |Commit message: ",
    r"\s*(?:[*|-] )*(?:[0-9a-f]{7,40} (?:\(.{1,100}?\) )?)?"
    r"(?:(?:[Ff]ix|feat|chore|docs|refactor)(?:\(\S+\))?!?: "
    r"|(?:Fix(?:e[sd])?|Avoid|Prevent|Work ?around|Revert) (?![\w ]{0,30}failed))",
    r"(?:[*|] )*[0-9a-f]{7,40} (?i:fix|add|handle|catch|retry|guard|remove|use|update|test|skip)\w{0,2} ",
)
_STATEMENT = (
    r"raise \w|except\b.*:$|(?:el)?if \S.*[:{]$|if ?\(.*\) ?[{;]?$|assert [\w(\"']|return [\w(].*[);]$"
    r"|(?:print|f?printf|log(?:ger|ging)?\.\w+|warnings\.warn|(?:self\.assert|EXPECT_|ASSERT_)\w+)\("
    r"|case [\w:]+:|std::c(?:out|err) <<|#(?:define|include) |// |/\*|[~^]+$|throw [\w:]+\(|@pytest\."
    r"|(?:with|for|while|def|class) .*[)\]\w]:$|(?:\} )?(?:else if|catch|while|switch) ?\(.*\)"
    r"|return [\w\"'][\w.:]*;"
    rf"""|\"\"\"|{STRING}(?: ?: {STRING})?,$|{STRING}\)+[;,]?$|<< """
    rf"|(?:[\w:*<>\[\].]+ ){{1,4}}\+?= [\w.]*[(\[{{]?{STRING}"
    r"|[A-Za-z_][\w:<>*& ]{0,60} = .*;$|(?!\w*(?:Error|Exception)\()[\w.:]+\(.*\);$"
)
# As a traceback, a compiler, a diff or `grep -n` shows a line of source.
_MARGIN = r"\s*(?:-*> *\d+ |\d+ {2,}(?=\S)|> {3}|[+-](?![+-])|[\w./-]+\.\w{1,4}[:-](?:\d+[:-])?)?\s*"
_SOURCE = (
    r"\s+\d+ \| {2,}\S| {2,}\d+ \| \S|\s+\|[ ~^|]*$",  # a compiler's excerpt
    rf"\s*(?:-+> *)?\d+ {{4,}}{STRING}$",  # a notebook's traceback
    r"\s+\d+ {5,}(?:# |except\b)",  # and its comments
    r"@@ -\d+(?:,\d+)? \+\d|diff --git |(?:---|\+\+\+) [ab]/",
    r"[\s\u2502]*[\u251c\u2514](?:\u2500+|\d+:) \w+(?:$|: <)|\s*\d+ -> [A-Z_]+$",  # the members of an enum
)
_WHOLE_LINE = "|".join((*_TESTS, *_COMMANDS, *_COMMITS, *_SOURCE))
_TEST_ID = r"(?<=\.py::)[\w:]+(?:\[.*?\](?= - | [A-Z]{4}| ?$))?"
_NAME_OF_A_FILE = r"(?<=/)[\w.]{1,200}Error(?:\.\w+)*(?![\w:(.])"  # as a build of the docs lists them
_LABEL_OF_A_TEXT = (
    r"(?i:(?:\b|_)(?:prompts?|question|content|query|instruction|completion|generated.text|title|pattern)"
    r"|\bgenerated.response .{1,99}output|\b(?:text|answer|(?:unavailable|skip)_reason"
    r"|(?:search|look|grepp|check|scann|wait)ing (?:\w+ ){0,3}for))"
    r"""['"]? ?[:=]? ?\[?"""
)
_WORDS_OF_A_LABEL: tuple[str, ...] = (
    "prompt",
    "question",
    "content",
    "query",
    "instruction",
    "completion",
    "generated",
)
_WORDS_OF_A_LABEL += ("title", "pattern", "text", "answer", "_reason", " for")  # a far quicker search
_SOMEONES_TEXT = rf"""{_LABEL_OF_A_TEXT}(?:{STRING}|["'].*)"""
_OPENS_SOMEONES_TEXT = rf"""\b(?i:prompts?|question|generated.text)['"]? ?[:=] ?\[?(?!{STRING})["']"""
_ADVICE = (
    r"(?:[Ii]f|[Ww]hen|[Ss]hould) you (?:see|get|hit|face|encounter|experience|run into) .*"
    r"|[Tt]o (?:avoid|prevent) (?:an? |the )?\W?(?=CUDA|cuda|GPU|RuntimeError).*"
)
_FRAME = r'\s*File ".*", line \d+'
_STACK_FRAME = (
    r"\s*(?:=+ +(?:Host|Device) Frame:|frame #\d+: |@ +0x[0-9a-f]+ |#\d+ +0x[0-9a-f]+ in "
    r"|at [\w$.]+\([\w. :]+\)$)"
)
# vLLM and PyTorch log a traceback line by line.
_LOGGER = (
    r"^(?:(?:(?:ERROR|WARNING|INFO) [\d:. -]+\[?|[IWE]\d{4} [\d:. ]+)[\w./]+:\d+|\[\d+\.\d{3}s)\](?: |$)"
)
_LOOKS_LIKE_CODE = (
    rf"\s*(?:{_STATEMENT}|import \w|from [\w.]+ import |(?:try|else):$|[)\]}}{{]+[;,]?$|\w+ = \S)"
)
_PROSE = (
    r"(?:^|[ ,(])(?:I'(?:m|ve|d)|I (?:am|have|had|got|get|was|think|tried|also|keep|see|ran|run|use|do|did)"
    r"|[Mm]y|[Aa]nyone|[Aa]ny ideas?|[Tt]hanks|Hi|Hello|(?:[Hh]ave|[Cc]ould|[Cc]an) you"
    r"|[Ww]e(?:'re| get| got| see| saw| hit))\b(?![-_./=:]\w)"
)
# How an answer, or a model's reasoning, speaks of someone else's error.
_DISCUSSES = (
    r"(?i)^\W{0,3}(?:okay|hmm+|wait|sure|alright)[,!.] |\bthe user (?:sa(?:ys|id)|mention|is|has|gets|asks)"
    r"|\blet(?: me|'s) |\bI(?:'ll| will| need to| should| would|'m sorry| see you) |^\W{0,3}we need to "
    r"|^you(?:'re| are) (?:seeing|getting|hitting)"
    r"|\bthe (?:error )?`[^`]+`(?: error)? (?:usually |often )?(?:means|occurs|indicates)"
)
# A sentence about errors in general, as a language model or a manual writes it.
_EXPLAINS = (
    r"(?i)\b(?:can|could|would|might|will|should|usually|often|typically|commonly|means|indicates|occurs"
    r"|happens|causes|because|crashes|let me|let's|for example|(?:when|if) (?:an?|the|you|it|we)"
    r"|^(?:the|this) \w+ is an?)\b"
)
_REPORTS = r"\b(?:I(?:'m|'ve| am| have| had| get| got| keep| see| ran| run)|[Mm]y|[Ww]e (?:g[eo]t|see|hit))\b"
A_SPEAKER = (
    r"(?i)^\W{0,4}(?:user|human|assistant|response|output|answer|generated|prediction|model|ai)\W{0,3}: "
)
_FEWEST_WORDS_OF_A_SENTENCE = 10
_LOG_START = (
    r"\s*(?:[\[(=<]|\d|[IWEF]\d{4} |[\w.]+(?:Error|Exception|Warning): |(?:ERROR|WARNING|Error|Warning)\b)"
)


def own_words(lines: Sequence[str], index: int) -> str:
    """Return what the line reports itself: all of it, a part, or nothing."""
    line = lines[index]
    bare = without_logger(line)
    if re.match(_WHOLE_LINE, bare) or _is_a_statement(bare) or _is_in_a_listing(lines, index):
        return ""
    if index + 1 < len(lines) and lines[index + 1] in _SHRUGS:
        return ""
    if " you " in line or "o avoid " in line or "o prevent " in line:
        line = re.sub(_ADVICE, "", line)
    if "/" in line and "Error" in line:
        line = re.sub(_NAME_OF_A_FILE, "", line)
    if ".py::" in line:
        line = re.sub(_TEST_ID, "test", line)
    return re.sub(_SOMEONES_TEXT, "", line) if _may_hold_someones_text(line) else line


def _may_hold_someones_text(line: str) -> bool:
    return ("'" in line or '"' in line) and any(map(line.lower().__contains__, _WORDS_OF_A_LABEL))


def is_a_frame(lines: Sequence[str], index: int) -> bool:
    """Tell whether the line is a frame of a stack, or the source that a traceback shows under one."""
    line = without_logger(lines[index])
    if index and line.startswith("    ") and re.match(_FRAME, without_logger(lines[index - 1])):
        return True
    return bool(re.match(_FRAME, line) or re.match(_STACK_FRAME, line))


def is_prose(line: str) -> bool:
    """Tell whether a person or a language model wrote the line."""
    line = line.removeprefix("<think>")
    if re.match(_LOG_START, line):
        return False
    return bool(re.search(_PROSE, line) or re.match(r"#{1,4} [A-Z](?!.* : )", line)) or discusses(line)


def discusses(line: str) -> bool:
    """Tell whether a line of prose speaks about an error, and does not say that its writer got it."""
    is_a_sentence = line.count(" ") >= _FEWEST_WORDS_OF_A_SENTENCE - 1
    return is_a_sentence and bool(re.search(_DISCUSSES, line) or re.match(A_SPEAKER + r".*\b(?:I|my) ", line))


def continues_a_quotation(passage: Passage, index: int) -> bool:
    """A line is cut at the escaped line breaks in it, which may be those of a request's prompt."""
    first = bisect_left(passage.numbers, passage.numbers[index], hi=index)
    is_a_remark = first < index and re.search(r"\b(?:INFO|DEBUG)\b", passage.lines[first])
    return bool(is_a_remark and re.search(_OPENS_SOMEONES_TEXT, " ".join(passage.lines[first:index])))


def explains(line: str) -> bool:
    """Tell whether the line is a sentence about what may happen, and no report that it did."""
    if line.count(" ") < _FEWEST_WORDS_OF_A_SENTENCE - 1:
        return False
    sentence = re.sub(r"^\d{1,2}\. ", "", re.sub(A_SPEAKER, "", line))
    if re.match(_LOG_START, sentence) or re.search(r"\S: |0x[0-9a-f]|\bpid\b", sentence.replace("**: ", " ")):
        return False
    return bool(re.search(_EXPLAINS, sentence)) and not re.search(_REPORTS, sentence)


def without_logger(line: str) -> str:
    logger = line[:1] in "EWI[" and re.match(_LOGGER, line)
    return line[logger.end() :] if logger else line


def _is_a_statement(line: str) -> bool:
    """The pattern is slow to compile, so a line that opens as an error message does is spared it."""
    may_be = "= " in line or not re.match(r"\[|[\w.]+Error: ", line)
    return may_be and bool(re.match(f"{_MARGIN}(?:{_STATEMENT})", line))


def _is_in_a_listing(lines: Sequence[str], index: int) -> bool:
    """Some lines are known only by their neighbours: a diff's, a commit's message, and comments."""
    line = lines[index]
    if line[:1] not in " \t+-#*\"'":
        return False
    before = lines[max(index - LINES_BEFORE, 0) : index]
    margin = "    " if line.startswith("    ") else None
    for earlier in reversed(before):
        if line[0] in " +-" and re.match(r"@@ -\d", earlier):
            return True
        if margin and re.match(r"commit [0-9a-f]{7}|(?:Author|Date): ", earlier):
            return True
        if earlier[:1] not in " +-":
            break
    if line[0] in "+-" and sum(bool(re.match(r"[+-](?:\s{2}|$)", each)) for each in before[-4:]) >= 3:
        return True
    if not re.match(r"""\s*(?:# |\* |["'])""", line):
        return _leaves_a_docstring_open(before)
    near = (*before[-3:], *lines[index + 1 : index + 4])
    return any(re.match(_LOOKS_LIKE_CODE, each) for each in near)


def _leaves_a_docstring_open(before: Sequence[str]) -> bool:
    quotes = [(head, line) for head, line in pairwise(before) if '"""' in line]
    return any(head.endswith(":") and line.count('"""') == 1 for head, line in quotes[-1:])
