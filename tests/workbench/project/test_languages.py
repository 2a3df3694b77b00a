import io
import json
from itertools import product

import pytest
from slotsmith import Project, SlotsmithError
from slotsmith.workbench.cli import main

ENGLISH = [
    "I would like to change the address for my order",
    "When will the parcel arrive, please?",
]
SPANISH = [
    "Quisiera cambiar la dirección de mi pedido",
    "¿Cuándo va a llegar el paquete, por favor?",
]
CITIES, DAYS = (
    ["成都", "杭州", "西安", "深圳", "南京", "武汉"],
    ["星期一", "星期五", "明天", "后天"],
)
CHINESE = [
    pattern.format(city=city, day=day)
    for pattern in (
        "我要{day}去{city}的机票",
        "帮我订{day}在{city}的酒店",
        "{city}的门店{day}开门吗",
    )
    for city, day in product(CITIES, DAYS)
]


def logs(texts):
    turns = ({"dialogue_id": text, "turn": 0, "speaker": "user", "text": text} for text in texts)
    return io.BytesIO("\n".join(map(json.dumps, turns)).encode())


def many(texts):
    return logs(f"{text} {number}" for number in range(12) for text in texts)


def test_the_language_is_detected_at_import_and_reported(project):
    assert "Language: es, detected" in " ".join(project.import_files(many(SPANISH)).lines())
    assert (project.language, project.status().language) == ("es", "es")


def test_english_with_another_language_is_not_english(project):
    project.import_files(many(ENGLISH))
    assert project.language == "en"
    project.import_files(many(SPANISH[:1]))
    assert project.language == "mul"


def test_one_foreign_turn_in_twenty_is_enough(project):
    project.import_files(logs(f"{(ENGLISH * 10 + SPANISH)[n % 21]} {n}" for n in range(210)))
    assert project.language == "mul"


def test_a_chosen_language_outlasts_imports_until_auto(project):
    project.import_files(logs(SPANISH), language="pt-BR")
    project.import_files(many(SPANISH))
    assert project.language == "pt"
    project.set_language("auto")
    assert project.language == "es"


def test_a_wrong_code_imports_nothing(project):
    with pytest.raises(SlotsmithError, match="'spanish' is no language code"):
        project.import_files(logs(SPANISH), language="Spanish")
    assert project.status().user_turns == 0


def test_chinese_is_induced_without_the_english_models(tmp_path, monkeypatch, capsys):
    for english in ("parse_syntax", "parse_frames"):
        monkeypatch.setattr(f"slotsmith.pipeline.induction.reading.{english}", None)
    (tmp_path / "logs.jsonl").write_bytes(logs(CHINESE).read())
    main(["import", str(tmp_path / "logs.jsonl"), "-p", str(tmp_path / "p")])
    assert "Language: zh" in capsys.readouterr().out
    with Project(tmp_path / "p") as project:
        project.induce()
        values = [{one.value for one in project.values(card.key)} for card in project.cards("slot")]
        assert set(CITIES) in values
        assert set(DAYS) in values
        assert project.questions("anna", 1, wait=True)
