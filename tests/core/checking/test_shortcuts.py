"""Each shortcut that looks at bytes gives the answer of the slower call that it spares."""

import random
import sys
import unicodedata

import pyarrow as pa
import pytest

from dropload.checking.arrays import is_one_of, may_hold, nfc
from dropload.checking.columns import trimmed
from tests.core.dry import read

SPACES = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]


@pytest.mark.parametrize("space", SPACES, ids=lambda space: hex(ord(space)))
def test_any_white_space_is_trimmed_at_either_end_beside_accents(space):
    for padded in f"{space}Zoë", f"Zoë{space}":
        for texts in [padded, "José M"], ["", "José M", padded], ["x", padded, ""]:
            assert trimmed(pa.array(["cut", *texts])[1:]).to_pylist() == [text.strip() for text in texts]


def test_words_are_found_among_texts_of_any_length():
    rng, words = random.Random(1), ["ALL", "(all)", "*"]
    pool = [*words, "", None, "AL", "BALL", "ILL", "é*", "x" * 258 + "L"]
    for _ in range(200):
        texts = rng.choices(pool, k=rng.randrange(1, 6))
        assert is_one_of(pa.array(["*", *texts])[1:], words).tolist() == [text in words for text in texts]


@pytest.mark.parametrize("word", ["TOTAL", "Summe", "合計", "ИТОГО"])
@pytest.mark.parametrize("before", [0, 2**18 - 2, 2**18 - 1])
def test_word_is_noticed_wherever_it_stands_beside_accents(word, before):
    words, filler = ["total", "sum", "合計", "итого"], b"x" * before
    assert may_hold(filler + f"{word},Müller".encode(), words)
    assert not may_hold(filler + "Tom,Müller".encode(), words)


@pytest.mark.parametrize("space", ["\u00a0", "\u2003", "\u205f", "\u3000"])
@pytest.mark.parametrize("spacer", ["_", "_,_", '"_", _'])
def test_row_of_wide_spaces_is_blank(space, spacer):
    result = read(f"k,v\n、,1\n{spacer.replace('_', space)}\n{space}b,2\n", {"k": "string", "v": "int64"})
    assert (result.rows, result.faults) == ([("、", 1), ("b", 2)], [])


def test_only_texts_that_may_change_are_normalised_and_all_come_out_right():
    latin = [chr(one) + chr(other) for one in range(0x300) for other in (0x65, 0xE9, 0x2FF)]
    for texts in latin, [None, "José", "Jose\u0301", "", "\u212b", "東京", "\u1100\u1161"], [None], []:
        normal = [text and unicodedata.normalize("NFC", text) for text in texts]
        assert nfc(pa.array(["\u0301", *texts])[1:]).to_pylist() == normal
        assert nfc(pa.array(texts, pa.string())).to_pylist() == normal
