"""Encoding and training on a GPU: on a real one where there is one, and always on a stand-in."""

import numpy as np
import pytest
import torch
from slotsmith.corpus.records import Utterance
from slotsmith.dialogue.vrnn.exchanges import Exchange, learn_vocabulary
from slotsmith.dialogue.vrnn.model import Vrnn
from slotsmith.dialogue.vrnn.training import VrnnSettings, train_network
from slotsmith.taggers import devices, teacher
from slotsmith.taggers.arrays import unit
from slotsmith.taggers.cnn import TaggerSettings, train_tagger
from slotsmith.taggers.encoder import Encoder
from slotsmith.taggers.encoder.body import Body
from slotsmith.taggers.nlu.learning import adapt, learn_prior
from slotsmith.taggers.nlu.meta import MetaSettings
from slotsmith.taggers.nlu.prior import shipped_prior
from slotsmith.taggers.parsers.frames import frame_encoder, parse_frames
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

TURNS = [
    Utterance("My sister bought a cheap bicycle from her neighbour"),
    Utterance("4", "For how many people?"),
    Utterance(""),
    Utterance("ขอจองห้องพักที่ขอนแก่น"),
]


class StandIn(TorchFunctionMode):
    """Computes on the processor, marks what would lie on a GPU, and refuses what CUDA refuses."""

    def __init__(self):
        super().__init__()
        self.products = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        # Before it works on lists of tensors, torch groups them by their true device.
        if name in ("device", "_parse_to") or name.startswith(("_foreach", "_fused")):
            return function(*args, **kwargs)
        given = tree_leaves((args, kwargs))
        tensors = [one for one in given if isinstance(one, torch.Tensor)]
        there = any(map(is_marked, tensors))
        if there and function == torch.Tensor.device.__get__:
            return torch.device("cuda")
        assert not (there and name in ("numpy", "__array__")), "numpy cannot read a GPU's tensor"
        if name in ("__getitem__", "__setitem__"):
            assert is_marked(args[0]) or not there, "a GPU's indices into a processor's tensor"
        elif there and name not in ("__set__", "_has_compatible_shallow_copy_type"):
            assert all(is_marked(one) or not one.dim() for one in tensors), f"{name} mixes devices"
        self.products += there and name == "linear"
        if named := [one for one in given if is_device(one)]:
            there = str(named[0]) == "cuda"
            args, kwargs = tree_map(lambda one: "cpu" if is_device(one) else one, (args, kwargs))
        result = function(*args, **kwargs)
        if name in ("to", "cpu") and (named or name == "cpu"):
            result, there = result.view_as(result), there and name == "to"
        if function == torch.Tensor.data.__set__:
            result, there = args[0], is_marked(args[1])
        for one in tree_leaves(result):
            if isinstance(one, torch.Tensor):
                one.on_gpu = there
        return result


def is_marked(tensor):
    return tensor.__dict__.get("on_gpu", False)


def is_device(given):
    return isinstance(given, torch.device | str) and str(given) in ("cpu", "cuda")


@pytest.fixture(params=["stand-in", "real"])
def on_gpu(request, monkeypatch):
    """Calls a function with the GPU in use. Outside it, all runs on the processor."""
    if request.param == "real" and not devices.gpu():
        pytest.skip("there is no CUDA GPU")
    monkeypatch.setattr(devices, "gpu", lambda: None)

    def call(function):
        with monkeypatch.context() as patch:
            patch.setattr(devices, "gpu", lambda: "cuda")
            if request.param == "real":
                return function()
            patch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
            patch.setattr(torch.cuda, "get_rng_state", lambda *_: None)
            patch.setattr(torch.cuda, "set_rng_state", lambda *_: None)
            with StandIn() as stand_in:
                result = function()
            assert stand_in.products
            return result

    return call


@pytest.mark.parametrize(
    "encode",
    [
        pytest.param(lambda: Encoder("en").encode(TURNS), id="finder"),
        pytest.param(lambda: Encoder("en").meaning([text for text, _ in TURNS[:3]]), id="meaning"),
        pytest.param(lambda: Encoder("mul").encode(TURNS), id="multilingual"),
    ],
)
def test_encoders_read_as_on_the_processor(on_gpu, encode):
    for found, expected in zip(on_gpu(encode)[1:], encode()[1:], strict=True):
        likeness = np.einsum("rw,rw->r", unit(found), unit(expected))
        assert likeness.min() > 0.95 and likeness.mean() > 0.98


def test_frames_and_roles_are_those_of_the_processor(on_gpu):
    def parse():
        frame_encoder.cache_clear()
        return parse_frames([TURNS[0].text])

    assert on_gpu(parse) == parse()


def test_the_nlu_model_and_its_prior_train(on_gpu, travel_examples):
    shipped = shipped_prior()
    upper = tuple(f"layers.{number}." for number in range(5, 12))
    lower = {name: one for name, one in shipped.body.stored.items() if not name.startswith(upper)}
    prior = shipped._replace(body=Body(shipped.body.family, lower))
    tuned = on_gpu(lambda: adapt(prior, travel_examples[:28], "en", effort=0.025))
    learnt = on_gpu(lambda: learn_prior(prior, travel_examples, "en", MetaSettings(steps=1)))
    assert tuned.label([Utterance("a flight to oslo")])[0].intent == "fly"
    for body in (tuned.body, learnt.body):
        name = "layers.4.narrow.bias"
        assert (body.stored[name] != prior.body.stored[name]).any()


def test_the_cnn_trains(on_gpu, travel_examples):
    tagger = on_gpu(lambda: train_tagger(travel_examples, TaggerSettings(effort=0.3)))
    (said,) = tagger.label([Utterance("a flight from oslo to lima please")])
    assert (said.intent, [span.slot for span in said.spans]) == ("fly", ["from", "to"])


def test_the_teacher_trains(on_gpu, travel_examples, monkeypatch):
    monkeypatch.setattr(teacher, "MOST_STEPS", 4)

    def outside():
        taught = teacher.train_teacher(travel_examples[:14], [], "en")
        return taught.read([Utterance("a flight to oslo")])[:, 0]

    assert on_gpu(outside).argmin() == 3


def test_the_dialogue_network_trains(on_gpu):
    said = [((" hi",), (" hello", " there")), ((" bye",), (" see", " you"))]
    dialogues = [[Exchange(user, reply, reply, ("filled",), "chat") for user, reply in said]] * 8
    vocabulary = learn_vocabulary(dialogues, frozenset(["hello", "there", "see", "you", "hi"]))
    settings = VrnnSettings(effort=0.1)
    weights = on_gpu(lambda: train_network(dialogues, vocabulary, settings))
    vrnn = Vrnn(vocabulary, settings.codes, weights)
    replies = vrnn.replies(vrnn.contexts(dialogues[:1]))
    assert [draft.template for draft in replies] == [reply for _, reply in said]


def test_the_stand_in_refuses_what_cuda_would():
    with StandIn():
        here, there = torch.ones(2), torch.ones(2).to("cuda")
        assert (there + 1).cpu().numpy().tolist() == [2, 2]
        for fault in (lambda: here + there, (there + 1).numpy, lambda: here[there.long()]):
            with pytest.raises(AssertionError):
                fault()
