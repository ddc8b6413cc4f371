"""The commands, the same on this machine and with --deployment."""

from tests.support import columns


def test_refused_file_is_explained_replayed_and_undone_for_good(anywhere):
    def loaded():
        return anywhere.json("query", "SELECT day FROM t ORDER BY day")

    anywhere.add_feed(columns=columns(day="date"))
    anywhere.drop("t/a.csv", "day\n03/04/2024\n05/04/2024\n")
    assert "refused" in anywhere.dropload("sweep", expect=1).stdout
    [problem] = anywhere.json("status")["problems"]
    assert (problem["source_file"], problem["status"]) == ("t/a.csv", "refused")
    assert "format" in problem["message"]

    anywhere.add_feed(columns=columns(day={"type": "date", "format": "%d/%m/%Y"}))
    for _ in range(2):
        anywhere.dropload("replay", problem["load_id"])
        assert loaded() == [{"day": "2024-04-03"}, {"day": "2024-04-05"}]

    anywhere.dropload("undo", problem["load_id"])
    anywhere.dropload("sweep")
    assert loaded() == []
    history = anywhere.json("status", "t/a.csv")["history"]
    assert [outcome["status"] for outcome in history] == ["refused", "loaded", "loaded", "undone"]


def test_file_still_shows_its_rows_after_a_refused_replay(anywhere):
    anywhere.add_feed(columns=columns(v="int64"))
    outcome = anywhere.load("v\n1\n2\n")
    anywhere.add_feed(columns=columns(v={"type": "int64", "max": 0}))
    anywhere.dropload("replay", outcome.load_id, expect=1)
    status = anywhere.json("status")
    assert (status["feeds"][0]["rows_loaded"], status["recent"][0]["rows_loaded"]) == (2, 2)
    assert anywhere.rows("SELECT status, rows_loaded FROM _deliveries") == [("refused", 2)]
