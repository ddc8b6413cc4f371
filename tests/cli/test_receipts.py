"""Receipts, as a sender reads them."""

import json
import re

import pytest

from dropload.control.routing import take_in
from dropload.control.sweep import sweep_tickets
from dropload.errors import TransientError
from dropload.feeds import Column, Feed
from dropload.receipts.sentences import first_fact
from tests.cloud.deployment import Deployment
from tests.core.changing.helpers import AtOnce
from tests.core.commit.helpers import PAIRS, pairs, replay, send
from tests.support import columns

K, V = PAIRS
KEYS = "|".join(key for key in (*Feed.key_names(), *Column.key_names()) if "_" in key)


def receipt(anywhere, name="t/a.csv", suffix="txt"):
    """Return a file's receipt, after checking that it keeps to the sender's own world."""
    if isinstance(anywhere, Deployment):
        text = anywhere.receipts.blob(f"{name}.{suffix}").download_as_text()
    else:
        text = (anywhere.home / "receipts" / f"{name}.{suffix}").read_text()
    assert not re.search(rf"(?i)dropload|\bfeed\b|\b({KEYS})\b|other-sender", text), text
    return json.loads(text) if suffix == "json" else text


@pytest.mark.parametrize(
    ("keys", "asked_for", "mended"),
    [
        ({"write": "append"}, "send only those", "b,2"),
        ({"write": "replace_file"}, "send the whole file", "a,1 b,2"),
        ({"write": "upsert", "key": "k"}, "send only those", "b,2"),
    ],
    ids=["append", "replace_file", "upsert"],
)
def test_sender_who_does_as_the_receipt_says_gives_the_right_table(project, keys, asked_for, mended):
    project.add_feed(columns=PAIRS, receipts=True, max_rejected=1, **keys)
    send(project, "t/a.csv", "a,1 b,2x")
    for said in (
        "accepted, except for 1 row",
        "line 3, column v: '2x' is not a number.",
        asked_for,
        "same name, t/a.csv",
    ):
        assert said in receipt(project)
    send(project, "t/a.csv", mended)
    assert (pairs(project), "There is nothing more to do" in receipt(project)) == ("a,1 b,2", True)


def test_bad_row_is_not_blamed_on_a_column_that_is_named_like_its_own_header(project):
    from_the_name = {"name": "code", "type": "string", "from_path": "/(a)[.]csv"}
    project.add_feed(columns=[K, V | {"from": "code"}, from_the_name], receipts=True, max_rejected=1)
    send(project, "t/a.csv", "a,1 b,word", header="k,code")
    assert "line 3, column code: 'word' is not a number." in receipt(project)


def test_receipt_is_written_as_text_and_json_and_the_command_prints_the_same(anywhere):
    anywhere.add_feed(columns=PAIRS, receipts=True, max_rejected=1)
    outcome = send(anywhere, "t/a.csv", "a,1 b,word")
    document = receipt(anywhere, suffix="json")
    assert (document["code"], document["rows"]["accepted"]) == ("loaded", 1)
    assert document["bad_rows"] == [
        {
            "file": "t/a.csv",
            "line": 3,
            "column": "v",
            "code": "not_a_number",
            "problem": "'word' is not a number.",
        }
    ]
    assert anywhere.dropload("receipt", outcome.load_id).stdout == receipt(anywhere)
    assert anywhere.json("receipt", outcome.load_id) == document


@pytest.mark.parametrize(
    ("keys", "data", "said"),
    [
        ({}, "k,amount\na,1\n", "The file has no column 'v'."),
        ({}, "k,v\na,x\n", "Too many of its rows have a problem."),
        ({}, "k,v\né,1\n".encode("cp1252"), "The file isn't utf-8 text."),
        ({}, b"%PDF-1.7", "The file is a PDF."),
        ({}, '<?xml version="1.0"?><a/>', "not in the format that its name says"),
        ({}, "k,v\n", "The file has no rows."),
        ({}, "k,v\nx,1\ny,2\nz,3\n", "We have these rows already"),
        ({}, "k,v\nx,1\ny,2\nz,3\nw,4\n", "It repeats many rows that we have already."),
        ({"trailer": r"END,(\d+)"}, "k,v\na,1\nEND,2\n", "The trailer counts 2 rows, but the file has 1."),
        ({"trailer": r"END,(\d+)"}, "k,v\na,1\n", "The closing record is missing"),
        ({"min_rows": 2}, "k,v\na,1\n", "fewer good rows than we expect"),
        ({"checks": [{"unique": "k"}], "max_rejected": 1}, "k,v\nx,9\nq,9\n", "may occur only once"),
        ({"checks": [{"rule": "v < 5"}], "max_rejected": 1}, "k,v\na,9\nb,1\n", "We check: v < 5."),
        ({"checks": [{"file": "sum(v) = 6"}]}, "k,v\na,9\n", "We check: sum(v) = 6."),
    ],
)
def test_receipt_says_what_is_wrong_and_names_no_key_command_or_other_file(project, keys, data, said):
    project.add_feed(columns=PAIRS, receipts=True)
    send(project, "t/other-sender.csv", "x,1 y,2 z,3")
    project.add_feed(columns=PAIRS, receipts=True, **keys)
    project.load(data)
    assert said in receipt(project)
    assert receipt(project, suffix="json")["file"] == "t/a.csv"


def test_sensitive_feeds_receipt_quotes_nothing_even_from_before_it_was_sensitive(project):
    project.add_feed(columns=PAIRS, max_rejected=1)
    earlier = [send(project, "t/1.csv", "a,1 b,planted"), send(project, "t/2.csv", "a,1", header="k,planted")]
    assert not (project.home / "receipts").exists()
    project.add_feed(columns=[K, V | {"sensitive": True}], max_rejected=1, receipts=True)
    send(project, "t/a.csv", "c,1 d,planted")
    assert "line 3, column v: The value is not a number." in receipt(project)
    assert "planted" not in "".join(project.dropload("receipt", one.load_id).stdout for one in earlier)


def test_neither_a_retry_nor_a_refused_replay_takes_the_bad_rows_off_the_receipt(anywhere):
    anywhere.add_feed(columns=[K, V | {"from": "Betrag"}], receipts=True, max_rejected=1)
    first = send(anywhere, "t/other-sender.csv", "a,1 b,x")
    for name in "t/a.csv", "t/a.csv":
        send(anywhere, name, "a,1 b,x")
        assert re.search(
            r"(?s)already received.*send only those.*\n  line 3, column Betrag", receipt(anywhere)
        )
    anywhere.add_feed(columns=PAIRS, receipts=True, min_rows=9)
    refused = replay(anywhere, first)
    assert "accepted, except for 1 row" in anywhere.dropload("receipt", refused.load_id).stdout


def test_load_that_was_replaced_asks_for_nothing(project):
    project.add_feed(columns=PAIRS, write="replace_table", receipts=True, max_rejected=1)
    monday = send(project, "t/a.csv", "a,1 b,x")
    assert "Skip this if you have sent newer data" in receipt(project)
    send(project, "t/b.csv", "a,2 b,2")
    assert "nothing more to do" in project.dropload("receipt", monday.load_id).stdout


def test_names_receipt_stays_that_of_its_newest_file(project):
    project.add_feed(columns=PAIRS, receipts=True)
    refused = send(project, "t/a.csv", "a,x")
    send(project, "t/a.csv", "a,1")
    replay(project, refused)
    assert receipt(project, suffix="json")["result"] == "accepted"


def test_receipt_that_cannot_be_written_keeps_the_ticket_open_until_it_is(project, monkeypatch):
    def fail(*_):
        raise TransientError("The disk is full.")

    project.add_feed(columns=PAIRS, receipts=True)
    place = project.place
    place.launcher = AtOnce(place)
    take_in(place, project.deliver("t/a.csv", "k,v\na,1\n"), [place.feeds()["t"]])
    with monkeypatch.context() as outage:
        outage.setattr("dropload.local.receipt_folder.ReceiptFolder.put", fail)
        assert [sweep_tickets(place).closed for _ in range(2)] == [[], []]
    assert (pairs(project), len(sweep_tickets(place).closed)) == ("a,1", 1)
    assert ("accepted" in receipt(project), len(project.events())) == (True, 1)


def test_feeds_that_share_a_file_share_its_receipt(project):
    for name in "ab":
        project.add_feed(name, match="t/*.json", records=name, columns=columns(n="int64"), receipts=True)
    project.dropload("run", project.write("t/x.json", '{"a": [{"n": 1}], "b": [{"n": "x"}]}'), expect=1)
    document = receipt(project, "t/x.json", "json")
    assert [one["code"] for one in (document, *document["other_receipts"])] == ["loaded", "refused"]


def test_senders_own_words_neither_end_a_sentence_nor_hide_it():
    assert first_fact("'Mr. feed' is not a number. Add it to null_values.") == "'Mr. feed' is not a number."
    assert first_fact("The file is XML: name it .xml, or set format: xml.") is None
