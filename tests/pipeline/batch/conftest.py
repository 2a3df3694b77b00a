import json

import pytest
from slotsmith.pipeline.labelling.labeller import Labeller


@pytest.fixture(scope="session")
def labeller(travel_model):
    return Labeller.load(travel_model)


@pytest.fixture(scope="session")
def log_lines(travel_examples):
    """Native lines of 30,000 dialogues, which make about a dozen blocks."""
    lines = []
    for number in range(30_000):
        text, context = travel_examples[number % len(travel_examples)].utterance
        said = [("system", context)] * bool(context) + [
            ("user", text),
            ("user", f"ref {number % 9}"),
        ]
        lines += [
            json.dumps({"dialogue_id": f"d{number}", "turn": turn, "speaker": who, "text": text})
            for turn, (who, text) in enumerate(said)
        ]
    return lines


@pytest.fixture(scope="session")
def large_log(log_lines, tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "large.jsonl"
    path.write_text("\n".join(log_lines) + "\n")
    return path


@pytest.fixture(scope="session")
def plainly_labelled(labeller):
    """What a batch must write, by the plain route: reader, labeller and writer."""
    from dataclasses import replace

    from slotsmith.corpus.readers import ReadOptions, read_turns
    from slotsmith.corpus.records import with_context
    from slotsmith.corpus.writers import format_turn

    def label(path, report=None):
        options = ReadOptions(labels=False, keep_blank=True, skip_bad=True)
        pairs = list(with_context(read_turns(path, options, report)))
        found = iter(labeller.label([utterance for _, utterance in pairs if utterance]))
        return b"".join(
            format_turn(replace(turn, **next(found)._asdict()) if utterance else turn)
            for turn, utterance in pairs
        )

    return label


@pytest.fixture(scope="session")
def large_output(plainly_labelled, large_log):
    return plainly_labelled(large_log)
