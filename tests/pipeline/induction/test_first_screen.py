"""What a reviewer first sees of a corpus that no training domain is like."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from slotsmith.corpus.progress import silent
from slotsmith.corpus.records import Item, Utterance
from slotsmith.corpus.schema import DESCRIPTION
from slotsmith.pipeline.induction import InductionSettings, propose, read_sample
from slotsmith.pipeline.induction import slots as slot_induction
from slotsmith.pipeline.induction.candidates import gather
from slotsmith.pipeline.induction.intents import induce_intents, small_talk
from slotsmith.pipeline.induction.naming import name_turns, unique
from slotsmith.pipeline.induction.phrases import Sentence
from slotsmith.pipeline.induction.reading import read
from slotsmith.pipeline.induction.slot_naming import _as_good, _suits
from slotsmith.taggers.parsers.syntax import parse_syntax


def turns(rng):
    for _ in range(25):
        yield "year", f"{rng.randint(1985, 2024)}", "Which year was the hive built?"
        yield "pin", f"{rng.randint(3000, 9999)}", "What is the gate pin?"
        yield "code", f"{rng.choice('KQXZ')}B{rng.randint(10000, 99999)}", "And your batch code?"
        day = rng.choice(["Monday", "Tuesday", "Friday", "Sunday"])
        yield "day", f"please inspect my hive on {day} #{rng.choice(['help', 'bees'])}", ""


@pytest.fixture(scope="module")
def proposed():
    """Each kind's commonest slot, and all values that were found."""
    kinds, texts, contexts = zip(*turns(Random(0)), strict=True)
    utterances = [
        Utterance(f"@HiveCo {text}", asked) for text, asked in zip(texts, contexts, strict=True)
    ]
    items = [Item(*pair) for pair in enumerate(utterances)]
    clusters, examples = propose(read_sample(items, InductionSettings()), InductionSettings())
    kind_of, by_key = dict(zip(utterances, kinds, strict=True)), {one.key: one for one in clusters}
    found = [(one.utterance, span) for one in examples for span in one.spans]
    votes = Counter((kind_of[utterance], span.slot) for utterance, span in found)
    slots = {kind: by_key[slot] for (kind, slot), _ in reversed(votes.most_common())}
    assert all(cluster.evidence[DESCRIPTION] for cluster in clusters)
    return slots, {utterance.text[span.start : span.end] for utterance, span in found}


def test_numbers_are_parted_and_named_by_the_question_before_them(proposed):
    slots, _ = proposed
    assert [slots[kind].name for kind in ("year", "pin", "code")] == [
        "year",
        "gate_pin",
        "batch_code",
    ]
    assert "asks for the batch code" in slots["code"].evidence[DESCRIPTION]


def test_handles_and_hashtags_are_no_values(proposed):
    _, values = proposed
    assert "Friday" in values
    assert not [value for value in values if {*"@#"} & {*value} or value in ("HiveCo", "bees")]


def test_groups_are_named_by_a_verb_and_its_object_or_called_mixed():
    openings = ["I want to", "Can you", "Please", "How do I"]
    groups = [
        [f"{one} {wish}" for one in openings] for wish in ("cancel my order", "reset the password")
    ]
    groups += [
        [
            "Is it raining in Lima?",
            "My violin snapped",
            "Sell all shares",
            "Who won the cup?",
            "The soup was cold",
            "Paint the fence",
            "Taxes are due",
        ]
    ]
    reading = read([Item(0, Utterance(text)) for own in groups for text in own], "en", None, silent)
    cancel, reset, mixed = name_turns(reading, np.split(np.arange(len(reading.items)), [4, 8]))
    assert [one.names[0] for one in (cancel, reset, mixed)] == [
        "cancel_order",
        "reset_password",
        "mixed",
    ]
    assert "“cancel order”" in cancel.description and mixed.description.startswith("Mixed")


def names_of(*groups, kinds=()):
    texts = [text for own in groups for text in own]
    reading = read([Item(0, Utterance(text)) for text in texts], "en", None, silent, parsed=0)
    slots = {place: "item" for place, word in enumerate(reading.folded) if word in kinds}
    members = np.split(np.arange(len(texts)), np.cumsum([*map(len, groups)])[:-1])
    return [one.names[0] for one in name_turns(reading, members, slots)]


def test_a_request_about_many_values_is_named_by_their_slot():
    goods = ["printer", "printer", "kettle", "lamp", "sofa", "toaster", "rug", "mirror"]
    returns = [f"I want to return the {one}" for one in goods]
    resets = [f"{one} reset the password" for one in ("Please", "Can you", "How do I")]
    assert names_of(returns, resets, kinds=goods) == ["return_item", "reset_password"]


def test_praise_is_reported_and_not_asked_for():
    praise = [f"{one} great service" for one in ("Such", "Really", "Wow,", "Truly")]
    praise = [f"{one} from your drivers this morning" for one in praise]
    fees = [f"What is the delivery fee {one}?" for one in ("now", "there", "for me")]
    told, asked = names_of(praise, fees)
    assert told.startswith("report_") and asked == "ask_delivery_fee"


@pytest.mark.parametrize(
    ("text", "kept", "cut"),
    [
        ("I use it for the two factor login", "two factor login", "factor login"),
        ("Cancel my three-night stay", "cancel three night stay", "cancel night stay"),
        ("I need a 24 hour pharmacy", "pharmacy", "hour pharmacy"),
        ("The jug was cracked", "jug cracked", "crack jug"),
        ("The order should be cancelled", "cancel order", "order cancel"),
        ("I bought two leather jackets", "buy leather jacket", "two leather jacket"),
    ],
)
def test_a_phrase_keeps_its_meaning(text, kept, cut):
    phrases = {one.text for one in Sentence(text, parse_syntax([text])[0]).phrases()}
    assert kept in phrases and cut not in phrases


def test_a_word_that_evoked_a_frame_is_a_candidate_in_unparsed_turns_too():
    texts = ["The hive is in the garden", "My garden floods", "Nothing else"]
    reading = read([Item(0, Utterance(text)) for text in texts], "en", None, silent, parsed=1)
    assert list(reading.frames) == [0]
    found = gather(reading, ["frames"])
    gardens = [one for one in found if reading.folded[one.first] == "garden"]
    assert [reading.owners[one.first] for one in gardens] == [0, 1]
    assert gardens[0].kind == gardens[1].kind != ""


def test_only_the_best_few_doubtful_slots_are_proposed(monkeypatch):
    items = [Item(n, Utterance(*turn[1:])) for n, turn in enumerate(turns(Random(0)))]
    reading = read_sample(items, InductionSettings())
    every = slot_induction.induce_slots(reading, InductionSettings())
    monkeypatch.setattr(slot_induction, "doubt", lambda mentions, score: "in doubt")
    monkeypatch.setattr(slot_induction, "MOST_DOUBTFUL", 2)
    few = slot_induction.induce_slots(reading, InductionSettings())
    assert len(every.scores) > len(few.scores) == few.groups.max() + 1 == 2
    # What was left out for being junk is taught as no slot, and not as unknown.
    assert len(few.doubtful) == len(every.doubtful)


def test_a_name_that_is_taken_gets_one_number():
    taken = {"mixed", "mixed_2"}
    assert [unique(["mixed_2"], taken), unique(["mixed"], taken)] == ["mixed_3", "mixed_4"]


def test_thanks_behind_a_handle_are_small_talk():
    texts = ["@shop thank you very much", "@shop hello", "@shop my parcel has not arrived"]
    reading = read([Item(0, Utterance(text)) for text in texts], "en", None, silent)
    assert small_talk(reading).tolist() == ["thank", "greet", ""]


def test_a_greeting_and_a_refusal_are_no_thanks_whatever_came_before():
    opening, closing = "Thank you for contacting us!", "Is there anything else I can help with?"
    said = [("Hi", opening), ("Nope", closing), ("Thanks a lot", closing)]
    reading = read([Item(0, Utterance(*one)) for one in said], "en", None, silent)
    assert small_talk(reading).tolist() == ["greet", "deny", "thank"]


def test_greetings_stand_apart_though_few_distinct_turns_are_one():
    requests = [Utterance(f"please inspect hive {number} for mites") for number in range(1000)]
    greetings = [Utterance("Hi", f"Welcome, you are visitor {number}") for number in range(28)]
    items = [Item(*pair) for pair in enumerate(requests + greetings)]
    nodes = induce_intents(read(items, "en", None, silent, parsed=0), None, None)
    (found,) = [node for node in nodes if node.act == "greet" and node.parent is None]
    assert sorted(found.members) == list(range(1000, 1028))


def test_the_value_after_a_handle_is_read_as_without_it():
    texts = ["@shop Leeds to York is late", "Leeds to York is late"]
    reading = read([Item(0, Utterance(text)) for text in texts], "en", None, silent)
    behind, alone = (reading.words.of(item) for item in (0, 1))
    assert reading.text_of(behind.start, behind.start + 1) == "Leeds"
    assert reading.types[behind] == pytest.approx(reading.types[alone], abs=0.05)


def test_user_names_and_codes_are_two_slots_even_where_one_question_asks_for_both():
    rng, asked = Random(0), "Could you give me your details?"
    handles = [
        f"{rng.choice(['beekeeper', 'mlopez', 'honeyjo'])}{n}" for n in rng.sample(range(999), 30)
    ]
    codes = ["".join(rng.sample("KQXZBR", 4) + rng.sample("2345789", 3) + ["W"]) for _ in handles]
    items = [Item(n, Utterance(text, asked)) for n, text in enumerate(handles + codes)]
    _, examples = propose(read_sample(items, InductionSettings()), InductionSettings())
    slots = {one.utterance.text: span.slot for one in examples for span in one.spans}
    of_handles, of_codes = ({slots[text] for text in own} for own in (handles, codes))
    assert not of_handles & of_codes


@pytest.mark.parametrize(
    ("share", "name"),
    [
        ({}, "frame_2"),
        ({"frame": 0.6, "full name": 0.1}, "frame_2"),
        ({"frame": 0.6, "full name": 0.1, "tray": 0.5}, "tray"),
    ],
)
def test_a_slot_whose_name_is_taken_gets_no_name_that_the_corpus_seldom_gives_it(share, name):
    assert unique(_as_good(["frame", "full name", "tray", "colour"], share), {"frame"}) == name


def test_a_name_from_training_promises_no_form_that_the_values_lack():
    assert _suits("work email", ["ada@example.org"]) and _suits("phone number", ["020 7946 0000"])
    assert not _suits("email", ["gate", "delta"]) and not _suits("phone number", ["a09", "12"])
    assert _suits("city", ["leeds"])


def test_each_of_many_intents_can_be_split_in_three():
    rng = Random(0)
    verbs = ["paint", "inspect", "move", "sell", "clean", "weigh", "cover", "open", "mend", "lift"]
    things = ["hive", "frame", "smoker", "feeder", "stand", "lid", "floor", "veil", "jar", "shed"]
    texts = {
        f"can you {rng.choice(verbs)} the {rng.choice(things)} by the {rng.choice(things)} and "
        f"{rng.choice(verbs)} it"
        for _ in range(1800)
    }
    items = [Item(n, Utterance(text)) for n, text in enumerate(sorted(texts))]
    nodes = induce_intents(read(items, "en", None, silent, parsed=1), None, 70)
    parts = Counter(node.parent for node in nodes)
    assert parts.pop(None) == 70 and max(parts.values()) == 3
