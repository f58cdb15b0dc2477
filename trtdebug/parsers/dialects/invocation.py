"""Which part of a typed line started the GPU program, if that is certain and safe to run again.

Only what is known to be such a program is repeated: no list of harmful commands could be complete.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from trtdebug.commands import PYTHON, client_of
from trtdebug.parsers.text.mentions import is_prose

_LONGEST = 3000  # the reader cuts a line that is much longer
# Words that mean the same in any session: no variable, substitution, escape or history.
_WORD = r"""(?:[^\s'"\\|&;<>()$`!]|'[^'\\]*'|"[^"\\$`!]*")+"""
_WINDOWS_WORD = r"""(?:[\w.:\\/=,+-]|"[\w.:\\/=,+ -]*")+"""
_OPERATOR = r"&&|\|&|[;|&]"
_REDIRECTION = r"\d?>&\d|(?:\d|&)?>>? *[\w./~:-]+"
_SETTING = r"[A-Za-z_]\w*=.*"
_WRAPPER = (
    r"(?:sudo(?: -E)?|time|nohup|exec|env|timeout \d+[smh]?|(?:cuda-)?gdb --args"
    r"|(?:compute-sanitizer|cuda-memcheck)(?: --tool[ =]\w+)?|trtdebug run(?: --tool[ =]\w+)? --) "
)
_GPU_PROGRAM = (
    r"trtexec|tensorrt_rtx|polygraphy|torchrun|deepspeed|accelerate|pytest|yolo|vllm|tritonserver|darknet"
    r"|trtllm-\w+|llama-\w+|deepstream-[\w-]+|gst-launch-1\.0|sample_\w+"
)
_LAUNCHERS = {"mpirun", "mpiexec"}
_PYTHON_LAUNCHERS = {"uv", "poetry", "pdm", "pipenv", "hatch", "conda"}
_SHELLS = {"bash", "sh", "zsh"}
_SYSTEM_FOLDER = (
    r"(?:/usr|/usr/local|/snap|.*(?:conda|env)[^/]*(?:/[^/]+)?)?/s?bin/|.*\\(?:system32|scripts)\\"
)
# A script or a module with such a name changes the machine.
_UPKEEP = (
    r"(?<![a-z])(?:(?:un|re)?install\w*|setup|clean(?:up)?|configure|deploy|delete|remove|rm|purge|wipe|reset"
    r"|update|upgrade|flash(?=\.sh)|pip\d?|conda|venv)(?![a-z])|\.run$"
)
# These report no GPU error of their own, so a line that has one of them and a program is about the program.
_BYSTANDERS = {"rm", "cp", "mv", "mkdir", "touch", "ln", "chmod", "git", "ls", "ll", "pwd", "echo", "date"}
_BYSTANDERS |= {"clear", "sleep", "sync", "export", "unset", "ulimit"}
_FILTERS = {"tee", "grep", "head", "tail", "less", "more", "cat", "ts"}
_LOOKERS = {"cd", "exit", "logout", "nvidia-smi", "nvcc", "dmesg", "pip", "pip3", "dpkg", "uname"}
_LOOKERS |= {"tegrastats", "wc", "sort", "awk"}
# The process that uses the GPU has another name than these.
_STARTS_ANOTHER = r".*\.(?:sh|py)|torchrun|deepspeed|accelerate|pytest|vllm|yolo|polygraphy|trtllm-\w+"


def repeatable(typed: str, *, windows: bool = False) -> str | None:
    """Return the one program of the line with its arguments, as they were typed, or None."""
    if len(typed) > _LONGEST or is_prose(typed):
        return None
    pipelines = _pipelines(typed, _WINDOWS_WORD if windows else _WORD)
    suspects = [pipeline for pipeline in pipelines if not _stands_by(pipeline)]
    if len(suspects) != 1 or any(words[0] not in _FILTERS for words in suspects[0][1:]):
        return None
    settings, words = _bare(suspects[0][0])
    # An elision, or output that was pasted onto the same line.
    is_whole = not any("..." in word or word.endswith(":") for word in words)
    if not is_whole or not _is_a_gpu_program(words) or client_of(words):
        return None
    return " ".join(["env", *settings, *words] if settings else words)


def is_a_chore(typed: str) -> bool:
    """Tell whether the line only looks at things or tidies them, and starts no program."""
    parts = (part.split() for part in re.split(_OPERATOR, re.sub(_REDIRECTION, "", typed[:_LONGEST])))
    return all(_bare(words)[1][0] in _BYSTANDERS | _FILTERS | _LOOKERS for words in parts if words)


def program_of(command: str) -> str:
    """Return the path that a command runs, behind its variables and wrappers."""
    return "".join(_bare(re.findall(rf"(?:{_WORD})(?!\S)|\S+", command))[1][:1])


def process_of(command: str) -> str | None:
    """Return the name that the kernel has for the command's GPU process, if the command shows it."""
    name = os.path.basename(program_of(command))
    is_a_launcher = name in _SHELLS | _LAUNCHERS | _PYTHON_LAUNCHERS or re.fullmatch(_STARTS_ANOTHER, name)
    return None if is_a_launcher else name


def goes_to_the_background(typed: str) -> bool:
    """Tell whether the line leaves a job running, whose errors may come after any later prompt."""
    return bool(re.search(r"(?<![&>|])&(?: |$)", typed.removeprefix("& ")))


def _pipelines(typed: str, word: str) -> list[list[list[str]]]:
    """Return the words of each command of each pipeline, or nothing if the line holds other syntax."""
    pipelines: list[list[list[str]]] = [[[]]]
    tokens = rf"#.*|{_REDIRECTION}|(?P<operator>{_OPERATOR})|(?P<word>{word})|(?P<other>\S)"
    for token in re.finditer(tokens, typed):
        if token["other"] or (token["operator"] and not pipelines[-1][-1]):
            return []
        if token["word"]:
            pipelines[-1][-1].append(token["word"])
        elif token["operator"] in ("|", "|&"):
            pipelines[-1].append([])
        elif token["operator"]:
            pipelines.append([[]])
    if pipelines[-1] == [[]] and not typed.endswith("&&"):
        pipelines.pop()
    return pipelines if all(map(all, pipelines)) else []


def _stands_by(pipeline: Sequence[Sequence[str]]) -> bool:
    first, *others = (_bare(words)[1][0] for words in pipeline)
    return first in _BYSTANDERS and _FILTERS.issuperset(others)


def _bare(words: Sequence[str]) -> tuple[list[str], Sequence[str]]:
    """Return the variables that a command sets, and the command without them and its wrappers."""
    settings = []
    while len(words) > 1:
        if re.fullmatch(_SETTING, words[0]):
            settings.append(words[0])
            words = words[1:]
        elif wrapper := re.match(_WRAPPER, " ".join(words[:6])):
            words = words[wrapper[0].count(" ") :]
        else:
            break
    return settings, words


def _is_a_gpu_program(words: Sequence[str]) -> bool:
    path, *arguments = (word.strip("'\"").lower() for word in words)
    name = _name(path)
    if name in _PYTHON_LAUNCHERS:
        return arguments[:1] == ["run"] and len(words) > 2 and _is_a_gpu_program(words[2:])
    if name in _LAUNCHERS:
        options = re.match(r"(?:(?:-np? \d+|--allow-run-as-root|--oversubscribe) )*", " ".join(arguments))
        started = words[1 + (options[0].count(" ") if options else 0) :]
        return bool(started) and _is_a_gpu_program(started)
    if name in _SHELLS or re.fullmatch(PYTHON, name):
        # With -c, the argument is a program of its own, which may do anything.
        script = next((word for word in arguments if not re.fullmatch(r"-[a-bd-z]+", word)), "-")
        return not script.startswith("-") and not re.search(_UPKEEP, _name(script))
    if re.fullmatch(_GPU_PROGRAM, name):
        return True
    is_users_own = re.fullmatch(r"[\w.~:+ -]*[/\\][\w./\\+ -]+", path) and not re.match(_SYSTEM_FOLDER, path)
    return bool(is_users_own) and not re.search(_UPKEEP, name)


def _name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1].removesuffix(".exe")
