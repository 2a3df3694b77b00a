import pytest
from slotsmith import Project
from slotsmith.workbench.cli import main


def test_suggestions_and_labels_are_named_merged_and_rejected(induced_dir, capsys):
    def run(*words):
        main([*words, "-p", str(induced_dir)])

    with Project(induced_dir) as project:
        first, second, third, fourth = project.cards("slot", "open")[:4]
        run("name", first.name, "mine", "--kind", "slot")
        assert f"'mine' ({first.turns:,} turns)" in capsys.readouterr().out
        run("name", "mine", "ours")
        run("merge", "ours", second.name, "--into", third.name, "--kind", "slot")
        run("reject", fourth.name, "--kind", "slot")
        assert [label.name for label in project.labels()] == [third.name]
        named = {card.key: card.label for card in project.cards("slot", "named")}
        assert named == dict.fromkeys([first.key, second.key, third.key], third.name)
        assert [card.key for card in project.cards("slot", "rejected")] == [fourth.key]

        project.create_label("intent", third.name)
        for words, reason in [
            (("name", third.name, "other"), "Pass --kind"),
            (("reject", third.name, "--kind", "slot"), "No suggested slot"),
            (("merge", "unheard_of", "--into", "other"), "'unheard_of'"),
        ]:
            with pytest.raises(SystemExit):
                run(*words)
            assert reason in capsys.readouterr().err
        assert len(project.history()) == 5
