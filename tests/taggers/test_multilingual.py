import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from slotsmith.corpus.records import Utterance
from slotsmith.taggers.encoder import encoder_for
from slotsmith.taggers.encoder.sentence_pieces import WINDOW_PIECES, depths_of, rows_of
from slotsmith.taggers.heads import BEGIN, OUTSIDE
from slotsmith.taggers.pretrained import MULTILINGUAL, tokenizer

TURNS = [
    Utterance("¿Tienen sillas azules?"),
    Utterance("4", "Ile osób?"),
    Utterance(""),
    Utterance("ขอจองห้องพักที่ขอนแก่น"),
    Utterance("我想去成都 " * 60),
]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.text(max_size=30), st.integers(1, 40), st.text(max_size=10))
def test_every_word_has_one_piece_of_its_own_row(text, repeats, context):
    words, rows = rows_of([Utterance(text * repeats, context), TURNS[0]], tokenizer(MULTILINGUAL))
    covered = [row.first_word + place for row in rows for place in range(len(row.heads))]
    assert covered == list(range(len(words.strings)))
    assert {row.text for row in rows} == {0, 1}
    for row in rows:
        assert all(0 < head < row.own - 1 <= WINDOW_PIECES + 1 for head in row.heads)


@pytest.mark.parametrize("text", ["我想订两张去北京的票", "ขอจองตั๋ว 2 ใบไปกรุงเทพ", "a ŝ 😀 b"])
def test_a_word_points_at_the_piece_that_spells_it(text):
    words, (row,) = rows_of([Utterance(text)], tokenizer(MULTILINGUAL))
    position = 0
    for word, head, depth in zip(words.strings, row.heads, depths_of([row]), strict=True):
        piece = tokenizer(MULTILINGUAL).id_to_token(row.pieces[head]).removeprefix("▁")
        position = position if depth else 0
        assert piece[position] == word[0]
        position += len(word)


def test_a_turn_reads_the_same_in_any_company():
    together, alone = encoder_for("mul").encode(TURNS), encoder_for("mul").encode(TURNS[:1])
    np.testing.assert_allclose(together.states[together.words.of(0)], alone.states, atol=0.03)


@pytest.mark.parametrize(
    ("language", "text", "values"),
    [
        ("zh", "我要订星期五去成都的机票", ["星期五", "成都"]),
        ("th", "อยากจองโรงแรมที่ขอนแก่นให้คุณแม่", ["ขอนแก่น"]),
        ("fr", "Je voudrais un train pour Marseille demain", ["Marseille", "demain"]),
    ],
)
def test_the_finder_marks_whole_values(language, text, values):
    finder = encoder_for(language)
    words, states, _ = finder.encode([Utterance(text)])
    tags, found = finder.head("value", states).argmax(1), []
    for tag, start, end in zip(tags, words.starts, words.ends, strict=True):
        if tag == BEGIN:
            found.append([start, end])
        elif tag != OUTSIDE and found:
            found[-1][1] = end
    assert set(values) <= {text[start:end] for start, end in found}


def test_translations_mean_the_same():
    texts = ["Where is my parcel?", "我的包裹在哪里？", "我要改密码"]
    english, same, other = encoder_for("zh").meaning(texts, lambda *_: None).turns
    assert english @ same > 0.7 > english @ other
