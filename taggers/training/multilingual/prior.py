"""Meta-training the shipped prior, on the frozen states of the tuned encoder."""

from pathlib import Path
from random import Random

from safetensors.torch import load_file

from ....corpus.progress import Progress, silent
from ...encoder import Encoder
from ...heads import WIDTH
from ...nlu.meta import MetaSettings, fresh_start, meta_train
from ...nlu.prior import Prior
from ...nlu.tasks import Task, stack
from ..fit import without
from . import bundle as bundles
from .episodes import Mixer, is_held_out, laid_out

EPISODES, TASKS_A_STEP = 480, 4
SETTINGS = MetaSettings(steps=200, rate=6e-5)
SWITCHED_SHARE = 0.35


def meta_train_shipped(folder: Path, tuned: Path, progress: Progress = silent) -> None:
    """Replace the joint model's layers in the folder of a tuned encoder by a prior."""
    rng, joint = Random(0), tuned / "joint.safetensors"
    start = fresh_start(WIDTH, load_file(joint))
    prior = Prior(Encoder("mul", tuned).body, start, SETTINGS)
    tasks = _tasks(folder, prior, rng, progress)
    start = meta_train(start, lambda: stack(rng.sample(tasks, TASKS_A_STEP)), SETTINGS, progress)
    prior._replace(start=start).save(tuned / "prior.safetensors", with_body=False)
    joint.unlink()


def _tasks(folder: Path, prior: Prior, rng: Random, progress: Progress) -> list[Task]:
    """Of the written English domains, only those that the encoder never saw."""
    bundle, dictionary = bundles.read(folder)
    languages = {path.stem for path in bundles.LANGUAGES}
    seen = [name for name in bundle.material.questions.keys() - languages if not is_held_out(name)]
    mixer = Mixer(without(bundle, tuple(seen)).material, dictionary, rng)
    episodes = [mixer.episode(SWITCHED_SHARE) for _ in range(EPISODES)]
    tasks: list[Task] = []
    for language in ("en", "und"):
        examples, draws = laid_out(
            [one for one in episodes if one.in_english == (language == "en")]
        )
        tasks += map(prior.encode(examples, language, progress).task, draws)
    return tasks
