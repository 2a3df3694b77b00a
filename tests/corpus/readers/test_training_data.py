"""Bots' exports and annotation tools' files: labels and synonyms arrive, or are counted."""

import json
import random
import shutil

import pytest
from slotsmith.corpus.errors import SlotsmithError

TRIP = [("📦 to NYC", "ship", [("NYC", "city", "New York")])]
UNUSED = "synonym that no example uses"
VALUE = {"value": "New York", "synonyms": ["nyc", "big apple"]}


def labels(turns):
    return [
        (
            t.text,
            t.intent,
            t.spans and [(t.text[s.start : s.end], s.slot, s.value) for s in t.spans],
        )
        for t in turns
    ]


DOCUMENTS = {
    "luis": {
        "luis_schema_version": "7.0.0",
        "closedLists": [
            {"name": "city", "subLists": [{"canonicalForm": "New York", "list": VALUE["synonyms"]}]}
        ],
        "utterances": [
            {
                "text": "📦 to NYC",
                "intent": "ship",
                "entities": [{"entity": "city", "startPos": 6, "endPos": 8, "children": []}],
            }
        ],
    },
    "clu": {
        "projectFileVersion": "2023-04-01",
        "stringIndexType": "Utf16CodeUnit",
        "assets": {
            "entities": [
                {
                    "category": "city",
                    "list": {
                        "sublists": [
                            {"listKey": "New York", "synonyms": [{"values": VALUE["synonyms"]}]}
                        ]
                    },
                }
            ],
            "utterances": [
                {
                    "text": "📦 to NYC",
                    "intent": "ship",
                    "entities": [{"category": "city", "offset": 6, "length": 3}],
                }
            ],
        },
    },
    "watson": {
        "intents": [
            {
                "intent": "ship",
                "examples": [
                    {"text": "📦 to NYC", "mentions": [{"entity": "city", "location": [5, 8]}]}
                ],
            }
        ],
        "entities": [{"entity": "city", "values": [VALUE]}],
    },
    "watson actions": {
        "workspace": {
            "actions": [{"title": "ship", "condition": {"intent": "action_1_intent_2"}}],
            "intents": [{"intent": "action_1_intent_2", "examples": [{"text": "📦 to NYC"}]}],
            "entities": [{"entity": "city", "values": [VALUE]}],
        }
    },
    "rasa-json": {
        "rasa_nlu_data": {
            "common_examples": [
                {
                    "text": "📦 to NYC",
                    "intent": "ship",
                    "entities": [{"start": 5, "end": 8, "entity": "city", "value": "NYC"}],
                }
            ],
            "entity_synonyms": [VALUE],
        }
    },
    "lex": {
        "metadata": {"importType": "LEX"},
        "resource": {
            "intents": [
                {
                    "name": "ship",
                    "sampleUtterances": ["📦 to {city}"],
                    "slots": [{"name": "city", "slotType": "Places"}],
                }
            ],
            "slotTypes": [
                {
                    "name": "Places",
                    "enumerationValues": [VALUE | {"synonyms": ["NYC", "big apple"]}],
                }
            ],
        },
    },
}
_LEX = "Shop/BotLocales/en_US"
FOLDERS = {
    "dialogflow": {
        "agent.json": {"language": "en"},
        "intents/ship_.json": {"name": "ship", "responses": []},
        "intents/ship__usersays_en.json": [
            {
                "isTemplate": False,
                "data": [
                    {"text": "📦", "meta": "@sys.ignore"},
                    {"text": " to"},
                    {"text": " NYC", "alias": "city", "meta": "@place"},
                ],
            }
        ],
        "entities/place.json": {"name": "place"},
        "entities/place_entries_en.json": [VALUE],
    },
    "dialogflow cx": {
        "agent.json": {"displayName": "Shop"},
        "flows/Start/Start.json": {"messages": [{"text": {"text": ["Hello"]}}]},
        "intents/ship/ship.json": {
            "displayName": "ship",
            "parameters": [{"id": "city", "entityType": "@place"}],
        },
        "intents/ship/trainingPhrases/en.json": {
            "trainingPhrases": [
                {"parts": [{"text": "📦 to "}, {"text": "NYC", "parameterId": "city"}]}
            ]
        },
        "entityTypes/place/place.json": {"displayName": "place", "kind": "KIND_MAP"},
        "entityTypes/place/entities/en.json": {"entities": [VALUE]},
    },
    "lex": {
        "Manifest.json": {"metaData": {"fileFormat": "LexJson"}},
        f"{_LEX}/Intents/ship/Intent.json": {
            "name": "ship",
            "sampleUtterances": [{"utterance": "📦 to {city}"}],
        },
        f"{_LEX}/Intents/Fallback/Intent.json": {"name": "Fallback", "sampleUtterances": None},
        f"{_LEX}/Intents/ship/Slots/city/Slot.json": {"name": "city", "slotTypeName": "Places"},
        f"{_LEX}/SlotTypes/Places/SlotType.json": {
            "name": "Places",
            "slotTypeValues": [
                {
                    "sampleValue": {"value": "New York"},
                    "synonyms": [{"value": "NYC"}, {"value": "big apple"}],
                }
            ],
        },
    },
    "rasa": {
        "data/nlu.yml": {"nlu": [{"intent": "ship", "examples": "- 📦 to [NYC](city)"}]},
        "data/synonyms.yml": {"nlu": [{"synonym": "New York", "examples": "- nyc\n- big apple"}]},
    },
}


@pytest.mark.parametrize("product", DOCUMENTS)
def test_a_bots_document(read_as, product):
    turns = read_as("bot.json", DOCUMENTS[product])
    assert (labels(turns), turns.left_out[UNUSED]) == (TRIP, 1)
    assert turns.report.files[0].format == product.split()[0]


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content, ensure_ascii=False), "utf-8")


@pytest.mark.parametrize("product", FOLDERS)
def test_a_bots_folder_or_archive(read, tmp_path, product):
    save(tmp_path / "outer" / "bot", FOLDERS[product])
    archive = shutil.make_archive(tmp_path / "bot", "zip", tmp_path / "outer" / "bot")
    for source in (tmp_path / "outer", archive):
        turns = read(source)
        assert (labels(turns), turns.left_out[UNUSED]) == (TRIP, 1)
        assert turns.report.files[0].format == product.split()[0]


def test_one_intents_file_is_named_after_it(read_as):
    turns = read_as(
        "ship_usersays_en.json", FOLDERS["dialogflow"]["intents/ship__usersays_en.json"]
    )
    assert labels(turns) == [("📦 to NYC", "ship", [("NYC", "city", None)])]


def damaged(value, rng):
    if rng.random() < 0.08:
        return rng.choice([None, 5, "x", [], {}, [5], [{}], {"a": 1}, True])
    if isinstance(value, dict):
        return {key: damaged(own, rng) for key, own in value.items() if rng.random() > 0.03}
    return [damaged(own, rng) for own in value] if isinstance(value, list) else value


@pytest.mark.parametrize("product", [*DOCUMENTS.values(), *FOLDERS.values()], ids=lambda _: "")
def test_a_damaged_export_is_refused_or_has_spans_that_fit(read, tmp_path, product):
    rng = random.Random(0)
    files = product if product in FOLDERS.values() else {"bot.json": product}
    for _ in range(60):
        save(tmp_path, {name: damaged(content, rng) for name, content in files.items()})
        try:
            turns = read(tmp_path)
        except SlotsmithError as error:
            assert str(tmp_path) in str(error)
        else:
            assert all(0 <= s.start < s.end <= len(t.text) for t in turns for s in t.spans or ())


def test_utf16_offsets_cover_the_same_words_in_any_text(read_as):
    rng = random.Random(0)
    words = [rng.choices(["📦", "é", "to", "𝒜b", "上海"], k=rng.randrange(6)) for _ in range(50)]
    befores = ["".join(f"{word} " for word in own) for own in words]
    examples = [
        {
            "text": f"{before}Porto 📦",
            "entities": [
                {"category": "c", "offset": len(before.encode("utf-16-le")) // 2, "length": 5}
            ],
        }
        for before in befores
    ]
    turns = read_as("a.json", DOCUMENTS["clu"] | {"assets": {"utterances": examples}})
    assert [spans for *_, spans in labels(turns)] == [[("Porto", "c", None)]] * 50


def test_what_a_watson_skill_holds_besides_is_counted(read_as):
    skill = {
        "intents": [{"intent": "ship", "examples": [{"text": "to @city"}, {"text": "send it"}]}],
        "entities": [{"entity": "city", "values": [VALUE, {"value": "zip", "patterns": ["\\d+"]}]}],
        "counterexamples": [{"text": "qwerty"}],
        "dialog_nodes": [{"output": {"text": "Hello"}}],
    }
    turns = read_as("a.json", skill)
    assert labels(turns) == [
        ("to nyc", "ship", [("nyc", "city", "New York")]),
        ("send it", "ship", None),
    ]
    assert list(turns.left_out.values()) == [1, 1, 1, 1]


def test_lexs_built_in_slots_are_filled_where_they_can_be(read_as):
    slots = [
        {"name": "day", "slotType": "AMAZON.DATE"},
        {"name": "x", "slotType": "AMAZON.Airport"},
    ]
    intent = {"name": "ship", "slots": slots, "sampleUtterances": ["by {day}", "via {x}"]}
    turns = read_as("a.json", {"metadata": {}, "resource": intent})
    assert labels(turns) == [("by tomorrow", "ship", [("tomorrow", "day", None)])]
    assert turns.left_out == {"example with a slot that has no values to fill in": 1}


def test_rasas_markdown_and_roles(read_as):
    content = """<!-- a comment -->
## intent:ship
* 📦 to [NYC]{"entity": "city", "role": "destination"} <!-- another -->

## synonym:New York
- nyc

## lookup:city
data/cities.txt
"""
    turns = read_as("nlu.md", content)
    assert labels(turns) == TRIP
    assert turns.left_out == {
        "role or group of an entity": 1,
        "regular expression or lookup table": 1,
    }


def test_prodigy_keeps_only_what_was_accepted(read_as):
    span = {"start": 3, "end": 8, "label": "city"}
    tasks = [
        {"answer": "accept", "accept": ["a", "b"], "options": [{"id": "a"}, {"id": "b"}]},
        {"answer": "reject", "spans": [span]},
        {"answer": "ignore", "label": "a"},
        {"answer": "accept", "_view_id": "ner_manual"},
    ]
    turns = read_as("a.jsonl", "\n".join(json.dumps({"text": "to Porto"} | t) for t in tasks))
    found = [(turn.intent, turn.spans) for turn in turns]
    assert found == [("a+b", None), (None, None), (None, None), (None, ())]
    assert sum(turns.left_out.values()) == 2


def test_prodigys_answers_in_a_table(read_as):
    turns = read_as("a.csv", "text,label,answer\na,pay,accept\nb,pay,reject\n")
    assert [(turn.text, turn.intent) for turn in turns] == [("a", "pay"), ("b", None)]


@pytest.mark.parametrize(
    "fields",
    [
        {"cats": ["billing/refund"]},
        {"cats": {"billing/refund": 1.0, "other": 0.0}},
        {"cats": ["billing/refund"], "label": [[0, 1, "letter"]]},
        {"labels": ["billing/refund"]},
        {"intent": [{"taxonomy": [["billing", "refund"]]}]},
        {"intent": {"choices": ["billing/refund"]}},
    ],
)
def test_other_tools_intents(read_as, fields):
    assert read_as("a.jsonl", {"text": "a"} | fields)[0].intent == "billing/refund"


def test_doccanos_relations_are_counted(read_as):
    row = {"text": "a b", "entities": [[0, 1, "x"], [2, 3, "y"]], "relations": [{"from_id": 1}]}
    assert read_as("a.jsonl", row).left_out == {"relation between spans": 1}


def test_examples_under_utterances_are_rows_and_their_roles_are_counted(read_as):
    entity = {"entity": "city", "start": 3, "end": 8, "role": "destination"}
    example = {"text": "to Porto", "intent": "ship", "entities": [entity]}
    turns = read_as("a.json", {"utterances": [example]})
    assert labels(turns) == [("to Porto", "ship", [("Porto", "city", None)])]
    assert turns.left_out == {"role or group of an entity": 1}


def test_label_studios_controls_are_asked_about_and_the_rest_counted(read_as):
    results = [
        {"from_name": name, "type": "choices", "value": {"choices": [name.upper()]}}
        for name in ("team", "product")
    ]
    tasks = [{"data": {"text": "a"}, "annotations": [{"result": []}, {"result": results}]}]
    with pytest.raises(SlotsmithError, match=r"'team', 'product'.*--column intent=NAME"):
        read_as("a.json", tasks)
    turns = read_as("a.json", tasks, columns={"intent": "product"})
    assert (turns[0].intent, list(turns.left_out.values())) == ("PRODUCT", [1, 1])


@pytest.mark.parametrize(
    "content",
    [
        "1 To O\n2 İzmir B-city name\n3 Bay I-city name\n",
        "0\tTo\tO\tship\n1\tİzmir\tB-city name\tship\n2\tBay\tI-city name\tship\n",
        "#text=To İzmir Bay\nto\tO\ni̇zmir\tB-city name\nbay\tI-city name\n",
        "O\tTo\nB-city name\tİzmir\nI-city name\tBay\n",
    ],
)
@pytest.mark.parametrize("name", ["a.conll", "a.txt", "a.tsv"])
def test_conll_with_positions_other_case_and_spaces_in_labels(read_as, content, name):
    turns = read_as(name, content)
    assert labels(turns) == [("To İzmir Bay", None, [("İzmir Bay", "city name", None)])]


def test_numbers_that_are_words_stay_words(read_as):
    assert read_as("a.conll", "1 CD O\nticket NN O\n\nfor IN O\n2 CD B-n\n").texts == [
        "1 ticket",
        "for 2",
    ]
