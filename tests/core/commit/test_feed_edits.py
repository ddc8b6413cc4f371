import pytest

from tests.support import columns

REQUIRED = {"type": "int64", "required": True}


@pytest.fixture
def loaded(project):
    project.add_feed(columns=columns(id=REQUIRED, note="string"))
    project.load("id,note\n1,kept\n")
    return project


def test_adding_a_nullable_column_and_relaxing_required_just_work(loaded):
    loaded.add_feed(columns=columns(id="int64", city="string", note="string"))
    assert loaded.load("id,city,note\n,Oslo,new\n").status == "loaded"
    assert loaded.rows("SELECT id, city, note FROM t ORDER BY note") == [
        (1, None, "kept"),
        (None, "Oslo", "new"),
    ]


@pytest.mark.parametrize(
    "edit",
    [
        columns(id=REQUIRED),
        columns(id=REQUIRED, note="int64"),
        columns(id=REQUIRED, note={"type": "string", "required": True}),
        columns(id=REQUIRED, note="string", extra=REQUIRED),
    ],
    ids=["drop", "retype", "tighten", "add required"],
)
def test_any_other_edit_is_refused_and_destroys_nothing(loaded, edit):
    loaded.add_feed(columns=edit, write="replace_table")
    outcome = loaded.load("id,note,extra\n2,3,4\n")
    assert (outcome.status, outcome.reason) == ("failed", "schema")
    assert "by hand" in outcome.message
    assert loaded.rows("SELECT id, note FROM t") == [(1, "kept")]


def test_run_reports_the_edit_as_a_wrong_feed(loaded):
    loaded.add_feed(columns=columns(id=REQUIRED))
    assert "DROP COLUMN note" in loaded.dropload("run", loaded.write("t/b.csv", "id\n2\n"), expect=2).stderr
