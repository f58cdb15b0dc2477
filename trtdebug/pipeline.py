"""Logs in, diagnosis out: the one path that every command takes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import reduce
from itertools import chain

from trtdebug.catalog import causes
from trtdebug.diagnosis import engine, renumbering
from trtdebug.diagnosis.incidents import WillBeShown
from trtdebug.logs.exports import arranged
from trtdebug.logs.sources import Source, open_logs, text_source
from trtdebug.model import Diagnosis, Finding
from trtdebug.parsers import reader


def diagnose(
    *paths: str | os.PathLike[str],
    text: str | None = None,
    name: str = "log",
    encoding: str = "utf-8",
    catalog: str | os.PathLike[str] | None = None,
    findings: Iterable[Finding] = (),
) -> Diagnosis:
    """Diagnose the logs of one run: files (`-` is standard input), or `text`, which is called `name`.

    `catalog` is a folder of further cause files, and `findings` is evidence from elsewhere than a log.
    """
    from_files = (source for path in paths for source in open_logs(path, encoding))
    from_text = [] if text is None else [text_source(text, name)]
    return diagnose_sources(chain(from_files, from_text), catalog=causes.load(catalog), findings=findings)


def diagnose_sources(
    sources: Iterable[Source],
    *,
    catalog: causes.Catalog | None = None,
    findings: Iterable[Finding] = (),
    will_be_shown: WillBeShown | None = None,
    cores: int = 1,
) -> Diagnosis:
    """Diagnose logs that are already open. An incident that will not be shown gets no words or advice.

    With several `cores`, a long log is searched by forked processes, and gives the same diagnosis.
    """
    knowledge = catalog or causes.load()
    found, logs, exports = list(findings), [], []
    for each in map(arranged, sources):
        from_log, log = reader.read(each.source, knowledge, cores)
        found += from_log
        logs.append(log)
        if each.numbers:
            exports.append(each)
    diagnosis = engine.diagnose(found, logs, knowledge, will_be_shown=will_be_shown)
    return reduce(renumbering.as_in_the_file, exports, diagnosis)
