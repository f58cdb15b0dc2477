"""Every cause is whole, and every rule in the catalog is hit by a fixture."""

import re
from pathlib import Path

import pytest

import trtdebug
from trtdebug.catalog import applications, causes, patterns, store, validation
from trtdebug.diagnosis.circumstances import Circumstances
from trtdebug.logs.passage import clean

FIXTURES = Path(__file__).parent.parent / "fixtures"
CATALOG = causes.load()
MESSAGE_FILES = list(store.documents("messages"))


def logs_in(path):
    """Return (only possible, text) for each log of a fixture."""
    parts = re.split(r"(?m)^%%(.*)\n", "%%\n" + path.read_text(encoding="utf-8"))
    return [
        ("possible" in mark, text)
        for mark, text in zip(parts[1::2], parts[2::2], strict=True)
        if text.strip()
    ]


def unhit_patterns(document, path):
    lines = [line for _, text in logs_in(path) for line in clean(text, 1, ()).lines]
    return [
        each.pattern
        for each in CATALOG.message_patterns
        if each.document == document and not any(map(patterns.compiled(each.pattern).search, lines))
    ]


@pytest.mark.parametrize("cause", CATALOG.ids)
def test_cause_is_whole(cause):
    assert list(validation.problems_of_a_built_in(store.documents("causes")[cause], CATALOG.ids)) == []
    found = CATALOG.cause(cause)
    assert (
        found.title
        and found.about
        and found.confirm
        and all(check.text for check in found.confirm)
        and found.fixes
    )
    assert found.sources and all(source.startswith("https://") for source in found.sources)
    assert [clue for clue in found.clues if not clue.source] == []


@pytest.mark.parametrize("cause", CATALOG.ids)
def test_fixtures_give_their_cause_and_meet_every_clue(cause, monkeypatch):
    met = []
    meet = Circumstances.meet
    monkeypatch.setattr(Circumstances, "meet", lambda self, rule: meet(self, rule) and not met.append(rule))
    logs = logs_in(FIXTURES / "causes" / f"{cause}.txt")
    wrong = []
    for only_possible, text in logs:
        incidents = trtdebug.diagnose(text=text).incidents
        ranked = incidents[0].causes if incidents else ()
        if cause not in [each.id for each in ranked[: 3 if only_possible else 1]] or not ranked[0].fixes:
            wrong.append(f"{[(each.id, each.confidence) for each in ranked]} for:\n{text}")
    assert logs
    assert not wrong, "\n".join(wrong)
    assert [clue for clue in CATALOG.cause(cause).clues if clue.effect != "against" and clue not in met] == []


@pytest.mark.parametrize("cause", CATALOG.ids)
def test_every_pattern_of_a_cause_has_a_fixture(cause):
    assert unhit_patterns(cause, FIXTURES / "causes" / f"{cause}.txt") == []


@pytest.mark.parametrize("name", MESSAGE_FILES)
def test_every_other_message_is_well_formed_and_has_a_fixture(name):
    assert list(validation.problems(store.documents("messages")[name], CATALOG.ids)) == []
    assert unhit_patterns(f"/{name}", FIXTURES / "messages" / f"{name}.txt") == []


@pytest.mark.parametrize("name", applications.ids())
def test_application_is_whole(name):
    document = store.documents("applications")[name]
    assert list(validation.problems_of_an_application(document, CATALOG.ids)) == []
    entries = (*document.get("messages", ()), *document.get("clues", ()))
    sources = [*document["sources"], *(entry.get("source", "") for entry in entries)]
    assert sources and all(source.startswith("https://") for source in sources)


@pytest.mark.parametrize(
    "name", [name for name, file in store.documents("applications").items() if "messages" in file]
)
def test_an_application_s_messages_give_their_causes(name):
    path = FIXTURES / "applications" / f"{name}.txt"
    logs = re.findall(r"(?ms)^%% (\S+)\n(.*?)(?=^%%|\Z)", path.read_text(encoding="utf-8"))
    assert [(trtdebug.diagnose(text=text).incidents[0].causes[0].id, text) for _, text in logs] == logs
    assert unhit_patterns(f"@{name}", path) == []
