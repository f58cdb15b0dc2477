"""What is left of an error's line without its logger, its host, its paths and its numbers.

This reads the line itself, and not what the catalog captured, so that no edit there changes a fingerprint.
"""

from __future__ import annotations

import re
from functools import lru_cache

from trtdebug.model import Event

_LONGEST_LINE = 1500
_MOST_WORDS = 24
_WHOLE_SENTENCE = 6  # words; what follows such a sentence is advice, which releases reword
_FEW_WORDS = 4

_LIBRARY = r"(?<![\w+.-])([\w+.-]{1,100}?\.(?:so(?:\.\d+)?|dll))\b"  # with its major version
_NOT_LOADED = (
    r"(?i:(?:not|n't|failed to|unable to) (?:load|locate|dlopen|open|find)) (?:\w+:? ){0,3}\S{0,300}?"
)
_HEADER = r"(?:fatal error|include file|source file):? \W?(?:\S*/)?([\w-]+\.(?:h|hpp|cuh))\b(?!:\d)"
# What programs say in many ways about one thing, each with a word that it needs. The first match counts.
_SUBJECTS = (
    ("module", "module", r"No module named ['\"]?([\w.]*\w)"),
    ("import", "import", r"cannot import name ['\"]?(\w+)"),
    ("attribute", "attribute", r"((?:'\w+' object )?has no attribute '\w+)"),
    ("name", "NameError", r"NameError: name '(\w+)"),
    ("key", "KeyError", r"KeyError: '([A-Za-z_]+(?:\d{0,3}\.[\w.]{1,200})?)\d{0,3}'"),
    ("symbol", "undefined", r"undefined (?:symbol:|reference to) \W?([\w:]*\w)"),
    ("library", "shared", rf"{_LIBRARY}[\d.]*: cannot open shared object"),
    ("library", "depends", rf"which depends on \W?{_LIBRARY}"),
    *(("library", suffix, _NOT_LOADED + _LIBRARY) for suffix in (".so", ".dll")),
    *(("header", suffix, _HEADER) for suffix in (".h", ".cuh")),
    ("layer", "implementation", r"not find any implementation for node \{?(ForeignNode|PWN)"),
    (
        "layer",
        "implementation",
        r"not find any implementation for node .{0,600}?([A-Za-z]+)[\d_]*(?:[.)\]}]+(?: |$)|$)",
    ),
)
_OPERATOR = (
    r"(?:registered for (?:op|layer)|not find plugin(?: creator)?(?: for)?|Unsupported operat(?:ion|or)"
    r"|parse layer type|Exporting the operator|and operator):? ['\"]?(?!creator\b)(\w+(?:::\w+)?)"
    r"|While parsing node number \d+ \[(\w+)|\b(\w+)(?:\(-?\d+\))? is not a registered function"
)
# A far quicker search: each choice above has one of these.
_WORDS_OF_AN_OPERATOR = ("registered f", "find plugin", " operat", "parse layer", "parsing node")
_NAMES_NO_OPERATOR = r"FallbackPluginImporter|Plugin not found|--- Begin node"

_LEVEL = r"(?:\[(?:[EFW]|ERROR|error|WARNING)\]|\b(?:ERROR|FATAL|CRITICAL|WARNING)\b|NCCL WARN|NVRM:)"
# Each ends a prefix, outermost first. A program's logger may pass on a library's line, prefix and all.
_PREFIXES = (
    r".{0,200}?" + _LEVEL,
    r".{0,60}?" + _LEVEL,
    r".{0,200}?(?:\.\w{1,3}:\d+| log)\]",
    r".{0,200}?what\(\):",
    r".*Status Message:",
    r".*Error Code:? \d+: (?:[\w ]{1,30} \()?",
    r".*Error in [\w:~]+: -?\d+ \(",
    r".*In function \w+:",
)
_CONDITION = (
    r"(?:condition:|[Aa]ssertion(?: failed:)?) (?!failed|Error)(.+?)"
    r"(?:['`]? failed|[.,] +[A-Z]|(?<=[\w)\]]) +[A-Z][a-z]+ |$)"
)
_EXCEPTION = r".*\b([A-Z]\w*(?:Error|Exception)): "
_LABELS = r"^(?:\W{0,9}?(?:\[[^\[\]]{0,80}\]|\([^()]{0,80}(?:pid|rank)[^()]{0,80}\)|[Ee]rror\b))*"
_STATUS = (
    r"(?i:\b(?:http(?:/[\d.]+)?|status|response|errno|code|error)(?:[ _]?code)?)"
    r"[\"':=( ]{1,4}(-?\d{1,3})\b(?![.:,]\d)"
    r"|\b([45]\d\d),? (?:Client|Server|Bad|Unauth|Forbidden|Not|Too|Internal|Service|Gateway)"
)
_TOKEN = r"[^\s'\"(\[=,]+"
# Paths, files and domains, and any word with a digit: ids, sizes, most hosts, and what redaction leaves.
_VOLATILE = r"[/\\\d@]|[a-z]\.[a-z]{2}|^[KMGT]i?B\b"
_DATA_TYPE = r"(?i)(?:fp|bf|u?int|b?float)\d\d?\W*"
_SOMEONES = r"(?i)\b(host(?:name)?|user(?:name)?|token|password|secret)(?: ?[:=] ?\S+| ['\"]\S+)"


def subject_of(event: Event) -> tuple[str, ...]:
    """Return the kind and the name of what the line says is missing or refused, if it says that."""
    line = event.text[:_LONGEST_LINE]
    for kind, word, pattern in _SUBJECTS:
        if found := word in line and re.search(pattern, line):
            return kind, found[1]
    lines = [line]
    if re.search(_NAMES_NO_OPERATOR, line):  # the ONNX parser tells one failure over many lines
        nearest_first = sorted(event.excerpt, key=lambda near: abs(near.number - (event.line or 0)))
        lines += [near.text for near in nearest_first]
    lines = [each for each in lines if any(map(each.__contains__, _WORDS_OF_AN_OPERATOR))]
    found = next(filter(None, (re.search(_OPERATOR, each) for each in lines)), None)
    return ("operator", found[found.lastindex or 0]) if found else ()


def of_line(event: Event) -> tuple[str, ...]:
    """Return the words of the line's complaint."""
    line = event.text[:_LONGEST_LINE]
    if line.endswith(":"):
        line += "".join(f" {near.text}" for near in event.excerpt if near.number == (event.line or 0) + 1)
    for prefix in _PREFIXES:
        if (found := re.match(prefix, line)) and _words(line[found.end() :]):
            line = line[found.end() :]
    if (condition := re.search(_CONDITION, line)) and (names := _names_in(condition[1])):
        return names
    raised = re.match(_EXCEPTION, line)
    line = line[raised.end() :] if raised else line
    words = _words(re.sub(_LABELS, "", line))
    # Releases raise one message as different classes, but a KeyError says little without its own.
    named = [raised[1]] if raised and len(words) < _FEW_WORDS else []
    statuses = ["".join(status) for status in re.findall(_STATUS, line)]
    libraries = re.findall(_LIBRARY, line) if ".so" in line or ".dll" in line else []
    return *named, *words, *statuses[:1], *libraries[:1]


def complaint(line: str) -> str:
    """Return the line from its exception's name on, or else without its logger's prefix."""
    if raised := re.search(r"\b[A-Z]\w*(?:Error|Exception): ", line[:_LONGEST_LINE]):
        return line[raised.start() :]
    prefix = re.match(rf"CMake Error at .*?\):|{_PREFIXES[2]}|{_PREFIXES[0]}", line)
    return line[prefix.end() :].lstrip(" :]-") or line if prefix else line


def of_function(name: str) -> str:
    """Return a kernel's or a function's name without its parameters, its sizes and the hash of its build."""
    name = re.sub(r"^void |\(anonymous namespace\)::|\([\w ]+\)(?=-?\d)|0x\w+|\b\d+\b", "", name)
    return " ".join(re.findall(r"\w+", name.partition("(")[0]))


def _names_in(condition: str) -> tuple[str, ...]:
    """A condition is code, so its dots and digits are not those of a file or a host."""
    without_paths = " ".join(word for word in condition.split() if not re.search(r"[/\\@]", word))
    names = re.findall(r"\b(?![A-Z]+_\d+\b)[A-Za-z_]\w+", without_paths)
    return ("check", *names[:_MOST_WORDS]) if names and names != ["false"] else ()


@lru_cache(maxsize=256)
def _words(text: str) -> list[str]:
    words: list[str] = []
    for sentence in re.split(r"[.!?] |, but ", re.sub(_SOMEONES, r"\1", text)):
        for token in re.findall(_TOKEN, sentence):
            words += _lasting_words(token)
        if len(words) >= _WHOLE_SENTENCE:
            break
    return words[:_MOST_WORDS]


@lru_cache(maxsize=4096)
def _lasting_words(token: str) -> list[str]:
    lasts = re.fullmatch(_DATA_TYPE, token) or not re.search(_VOLATILE, token)
    return re.findall(r"\w+", token.lower()) if lasts else []
