import pytest

import trtdebug
from trtdebug.catalog import patterns, store, validation
from trtdebug.errors import InputError
from trtdebug.explaining import explain

CAUSE = """
title = "the frame grabber is unplugged"
[[messages]]
match = ["grabber {port:int} went {silent|dark}"]
summary = "grabber {port} stopped"
confidence = "confirmed"
[[fixes]]
text = "Plug it in."
code = "grabctl reset {port}"
"""


def test_a_team_can_add_a_cause(tmp_path):
    (tmp_path / "grabber.toml").write_text(CAUSE)
    incident = trtdebug.diagnose(text="W: Grabber  3 went dark", catalog=tmp_path).incidents[0]
    assert (incident.summary, incident.causes[0].id) == ("grabber 3 stopped", "grabber")
    assert incident.causes[0].fixes[0].code == "grabctl reset 3"


def test_a_team_can_add_a_message_to_a_known_cause(tmp_path):
    (tmp_path / "gpu-out-of-memory.toml").write_text('[[messages]]\nmatch = ["arena exhausted"]')
    assert (
        trtdebug.diagnose(text="arena exhausted", catalog=tmp_path).incidents[0].causes[0].id
        == "gpu-out-of-memory"
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"Plug it in."', "Plug it in.", "line 8"),
        ('confidence = "confirmed"', 'role = "observed"', "'role' must be one of"),
        ("title", "tilte", "needs a title"),
        ("summary", "sumary", "unknown key 'sumary'"),
        ("[[fixes]]", '[[confirm]]\nsigns = ["jetsun"]\n[[fixes]]', "unknown sign 'jetsun'"),
        ("[[messages]]", 'unless = ["jetsun"]\n[[messages]]', "unknown sign 'jetsun'"),
        ("[[fixes]]", '[[clues]]\neffect = "strong"\n[[fixes]]', "'effect' must be one of"),
        ("[[fixes]]", '[[clues]]\nwhy = "because"\n[[fixes]]', "'effect' is missing"),
        ("[[fixes]]", '[[clues]]\nweight = "high"\n[[fixes]]', "unknown key 'weight'"),
        ("[[fixes]]", 'also = ["bad-ponter"]\n[[fixes]]', "unknown cause 'bad-ponter'"),
        ('"confirmed"', '"sure"', "must be one of"),
        ("{port:int}", "{port:float}", "not a placeholder"),
        ("grabber {port:int} went {silent|dark}", "{a} is {b}", "literal characters"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, words):
    (tmp_path / "grabber.toml").write_text(CAUSE.replace(old, new))
    with pytest.raises(InputError, match=f"grabber.toml.*{words}"):
        trtdebug.diagnose(text="x", catalog=tmp_path)


def test_values_are_quoted_in_commands_and_a_blank_with_no_value_gives_nothing():
    assert patterns.fill("ls {file} {flag=-l}", {"file": "a b;c"}, shell=True) == "ls 'a b;c' -l"
    assert patterns.fill("ls {file}", {}) is None


FIRST_FORMAT = """
title = "the frame grabber is unplugged"
group = "Cameras"
about = "It has a cable."
confirm = { text = "List the grabbers.", code = "grabctl list {port=all}" }
aliases = ["no-grabber"]
[[messages]]
match = ["grabber {port:int} went dark"]
confidence = "likely"
[[clues]]
errors = ["cudaErrorMapBufferObjectFailed", "GRAB_TIMEOUT"]
without = ["copy", "destructor", "user-kernel", "int8", "windows", "trtexec"]
weight = 30
[[fixes]]
text = "Plug it in."
"""


def test_a_teams_file_in_the_first_format_keeps_its_group_and_its_check(tmp_path):
    (tmp_path / "grabber.toml").write_text(FIRST_FORMAT)
    (tmp_path / "gpu-out-of-memory.toml").write_text('confirm.text = "Ask Ops."\nconfirm.code = "gputop"')
    steps = [
        trtdebug.diagnose(text=text, catalog=tmp_path).incidents[0].causes[0].confirm
        for text in ("grabber 3 went dark", "CUDA error: out of memory")
    ]
    assert steps == [("List the grabbers.", "grabctl list 3"), ("Ask Ops.", "gputop")]


@pytest.mark.parametrize("symbol", ["cudaErrorMapBufferObjectFailed", "CUDA_ERROR_MAP_FAILED"])
def test_a_new_cause_is_explained_under_the_codes_of_its_clues(tmp_path, symbol):
    (tmp_path / "grabber.toml").write_text(FIRST_FORMAT)
    assert explain(symbol, catalog=tmp_path).entries[0].causes[-1].id == "grabber"


def test_a_built_in_cause_may_not_have_a_weight_or_a_group_or_code_of_its_own(tmp_path):
    (tmp_path / "grabber.toml").write_text(FIRST_FORMAT)
    weight, _, group, error = validation.problems_of_a_built_in(store.parse(tmp_path / "grabber.toml"), ())
    assert "unknown key 'weight'" in weight
    assert group.startswith("unknown group 'Cameras'")
    assert error == "unknown error 'GRAB_TIMEOUT'"


@pytest.mark.parametrize("name", store.documents("topics"))
def test_a_topic_has_only_known_keys_and_causes(name):
    topic = store.documents("topics")[name]
    assert topic.keys() <= {"title", "aliases", "about", "causes", "sources", "sections"}
    assert all(section.keys() == {"title", "steps"} for section in topic["sections"])
    assert set(topic.get("causes", ())) <= store.documents("causes").keys()


def test_an_edited_file_counts_in_the_same_process(tmp_path):
    for word in ("dark", "purple"):
        (tmp_path / "grabber.toml").write_text(CAUSE.replace("dark", word))
        assert (
            trtdebug.diagnose(text=f"grabber 3 went {word}", catalog=tmp_path).summary == "grabber 3 stopped"
        )
