"""Every command, and every `Project` call that no command stands for, by the project's size.

    python benchmarks/commands.py --data DIR --work DIR [--corpus sgd --turns 2000 200000]

By default the logs are abcd's training split, once and ten times. Projects stay in the work folder,
and a command that has run there on the same commit is not run again. The NLU and dialogue models
take few training steps here, since what is timed is how the rest of their commands grows.
"""

import argparse
import io
import itertools
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import orjson
from corpora import cache_folder
from slotsmith import Project
from slotsmith.corpus.questions import Reply
from slotsmith.corpus.records import Span
from store import ABCD_TURNS, time_command, write_log

COMMANDS = """\
--help
import log.jsonl --no-labels
induce
simulate log.jsonl --decisions 100
train
status
schema
report -o report.html
export -o out.jsonl
label log.jsonl -o labelled.jsonl
evaluate log.jsonl
export-model -o model
review --no-browser
serve --port 0
copy backup
import new.jsonl --no-labels
forget {new}
user add admin1 --role admin
user password admin1
user role admin1 admin
user list
user remove admin1
train --model nlu --effort 0
meta-train -o prior --steps 2
train --model dialogue --effort 0.05
flow
export -o with-states.jsonl
label log.jsonl --model dialogue -o tracked.jsonl"""


def time_commands(data: Path, corpus: str, turns: int, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_log(data, turns, folder / "log.jsonl", corpus)
    with (folder / "log.jsonl").open("rb") as log:
        rows = [orjson.loads(line) for line in itertools.islice(log, 200)]
    new = [row | {"dialogue_id": f"new-{row['dialogue_id']}"} for row in rows]
    (folder / "new.jsonl").write_bytes(b"\n".join(map(orjson.dumps, new)))
    with (folder / "done.txt").open("a+", buffering=1) as done:
        done.seek(0)
        before = done.read().splitlines()
        for line in COMMANDS.format(new=new[0]["dialogue_id"]).splitlines():
            if line not in before:
                time_command(line, folder)
                print(line, file=done)


def calls(project: Project) -> dict[str, Callable[[], object]]:
    # abcd's gold has only reasons, so `simulate` makes no slot or intent there.
    for kind in ("slot", "intent"):
        project.accept_clusters([card.key for card in project.cards(kind, "open", 1, limit=3)])
    slot, intents = project.cards("slot")[0], project.cards("intent")
    intent = next(card for card in intents if card.can_split)
    common, *_, rare = project.cards("slot", "label", limit=None)
    turn = project.search("the", limit=1, source="model").turns[0]
    names = (f"name {number}" for number in itertools.count())
    value, named = slot.values[0].value, project.labels("intent")[0]

    def schema() -> io.BytesIO:
        file = io.BytesIO(f"slots: {{{next(names)}: [red, green]}}".encode())
        file.name = "schema.yml"
        return file

    def undone(edit: Callable) -> Callable[[], object]:
        return lambda: project.undo(edit().decision)

    def answer() -> None:
        project.answer(project.questions(count=1, wait=True)[0].id, Reply(skipped=True))

    return {
        "open and close": lambda: Project(project.location).close(),
        "status": project.status,
        "labels, names, card_counts": lambda: [
            call("slot") for call in (project.labels, project.names, project.card_counts)
        ],
        "cards: slot clusters": lambda: project.cards("slot"),
        "cards: intent clusters": lambda: project.cards("intent"),
        "cards: act groups": lambda: project.cards("act"),
        "cards: slots": lambda: project.cards("slot", "label"),
        "cards: intents": lambda: project.cards("intent", "label"),
        "card": lambda: project.card(common.key),
        "members": lambda: project.members(intent.key),
        "values": lambda: project.values(slot.key),
        "search: common word": lambda: project.search("please"),
        "search: absent word": lambda: project.search("xylophone"),
        "search: rarest label": lambda: project.search(label=rare.key),
        "search: confirmed": lambda: project.search(source="confirmed"),
        "search: unsure": lambda: project.search(confidence=(0, 0.5)),
        "turns, dialogue, around": lambda: [
            project.turns([turn.id]),
            project.dialogue(turn.dialogue_id),
            project.around(turn.id),
        ],
        "history": project.history,
        "agreement, audit": lambda: [project.agreement(), project.audit()],
        "try_sentence": lambda: project.try_sentence("a table for two tomorrow"),
        "try_sentence: nlu": lambda: project.try_sentence("a table for two", model="nlu"),
        "tracked": lambda: project.tracked(turn.dialogue_id),
        "dialogue_labeller": project.dialogue_labeller,
        "action_rules": project.action_rules,
        "flow": lambda: project.flow(24),
        "name_clusters": lambda: project.name_clusters({slot.key: next(names)}),
        "accept_clusters": lambda: project.accept_clusters([card.key for card in intents]),
        "split_cluster, undo": undone(lambda: project.split_cluster(intent.key)),
        "move_values": lambda: project.move_values(slot.key, [value], "other"),
        "label_values": lambda: project.label_values([value], "other"),
        "set_synonyms": lambda: project.set_synonyms(common.key, {value: next(names)}),
        "fix_turn": lambda: project.fix_turn(turn.id, [Span(0, 1, "other")], "other"),
        "move_turns": lambda: project.move_turns([turn.id], "other"),
        "move_mention": lambda: project.move_mention(turn.id, 0, 1, None),
        "create_label": lambda: project.create_label("slot", next(names)),
        "load_schema": lambda: project.load_schema(schema()),
        "edit_label": lambda: project.edit_label(rare.key, name=next(names)),
        "merge_labels, undo": undone(lambda: project.merge_labels([rare.key], common.key)),
        "set_overlap, set_language": lambda: [project.set_overlap(0), project.set_language("auto")],
        "questions and answer, with a refit": answer,
        "intent_map, with a refit": lambda: project.intent_map(wait=True),
        "similar, with a refit": lambda: project.similar([turn.id], wait=True),
        "find_turns, with a refit": lambda: project.find_turns(named.key, ["I need a taxi"]),
    }


def time_calls(folder: Path) -> dict[str, float]:
    """Median CPU milliseconds, just after someone's decision has outdated what was cached."""
    times = {}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project(shutil.copytree(folder / "project", Path(scratch, "copy"))) as project,
    ):
        for name, call in calls(project).items():
            samples = []
            for _ in range(3):
                project.label_values(["xylophone"], None)
                started = time.process_time()
                call()
                samples.append(1000 * (time.process_time() - started))
            times[name] = statistics.median(samples)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--turns", type=int, nargs="+", default=ABCD_TURNS)
    parser.add_argument("--corpus", default="abcd")
    given = parser.parse_args()
    work = cache_folder(given.work) / given.corpus
    for turns in given.turns:
        print(f"{turns:,} turns", flush=True)
        time_commands(given.data, given.corpus, turns, work / str(turns))
    # Afterwards, since a child's peak memory starts from its parent's.
    columns = [time_calls(work / str(turns)) for turns in given.turns]
    for name in columns[0]:
        print(f"  {name:36}{''.join(f'{column[name]:9.1f} ms' for column in columns)}")


if __name__ == "__main__":
    main()
