from random import Random

from slotsmith.corpus.records import Utterance
from slotsmith.pipeline.learning.augmentation import reworded


def test_rewordings_are_new_and_keep_their_context():
    turn = Utterance("Please cancel my order, it is far too expensive", "How can I help?")
    made = reworded([turn], 50, Random(0))
    assert len(made) > 25 and turn not in made
    assert {one.context for one in made} == {turn.context}
    assert {word for one in made for word in one.text.split()} - set(turn.text.split())
    assert made == reworded([turn], 50, Random(0))


def test_other_scripts_are_only_cut():
    text = "我想去北京出差然后回上海"
    made = reworded([Utterance(text), Utterance("")], 30, Random(0))
    assert made and all(one.text and one.text in text for one in made)
