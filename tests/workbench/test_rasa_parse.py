"""The Rasa route agrees with the Rasa export, and with Rasa on what a payload is."""

import yaml
from slotsmith.corpus.records import Labelling, Turn
from slotsmith.corpus.writers import write_turns
from slotsmith.workbench.http.rasa import parse_of, parse_payload


def test_an_intent_has_the_name_that_the_domain_gives_it(tmp_path):
    write_turns([Turn("a", 0, "user", "hi", "billing/refund")], tmp_path / "nlu.yml")
    domain = yaml.safe_load((tmp_path / "nlu.domain.yml").read_bytes())
    assert [parse_of("hi", Labelling(intent="billing/refund")).intent.name] == domain["intents"]


def test_a_payload_may_have_a_space_and_a_path_is_none():
    parse = parse_payload('/inform {"city":"x"}')
    assert (parse.intent.name, parse.entities[0].value) == ("inform", "x")
    assert parse_payload("/etc/hosts") is None
