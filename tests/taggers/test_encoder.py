"""The ONNX graphs and the torch modules compute the same from the same stored weights."""

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from scipy.special import softmax
from slotsmith.corpus.records import Utterance
from slotsmith.taggers.arrays import unit
from slotsmith.taggers.encoder import encoder_for
from slotsmith.taggers.encoder.finetuning import TunableEncoder
from slotsmith.taggers.encoder.modules import RoleFinder, run_module
from slotsmith.taggers.encoder.weights import dequantise, quantise
from slotsmith.taggers.heads import distances_to
from slotsmith.taggers.parsers.frames import frame_encoder

TURNS = [
    Utterance("My sister bought a cheap BMX from Anna"),
    Utterance("4", "For how many people?"),
    Utterance(""),
    Utterance("ขอจองห้องพักที่ขอนแก่น"),
    Utterance("two tickets to Lima " * 70),
]


@pytest.mark.parametrize(("language", "least"), [("en", 0.95), ("mul", 0.99)])
def test_the_body_is_the_same_in_both(language, least):
    encoder = encoder_for(language)
    tunable = TunableEncoder(encoder.body)
    tunable.module.eval()
    with torch.no_grad():
        exact = tunable.states(encoder.family.rows_of(TURNS)[1]).numpy()
    assert (unit(exact) * unit(encoder.encode(TURNS).states)).sum(1).min() > least


def test_the_role_finder_is_the_same_in_both():
    encoder = frame_encoder()
    _, words, turns = encoder.encode(TURNS[:1])
    states = np.stack([np.vstack([turns, words])] * 2)
    frames, roles = encoder.inventory["frames"], encoder.inventory["roles"]
    inputs = {
        "states": states,
        "mask": (np.arange(9) < np.array([[9], [7]])).astype(np.int64),
        "distances": distances_to(np.array([3, 3]), np.array([3, 3]), 9),
        "frames": np.array([list(frames).index("Commerce_buy")] * 2),
        "roles": np.array([[roles.index(role) for role in ("Buyer", "Goods", "Seller")]] * 2),
    }
    weights = dequantise(load_file(encoder.family.folder / "frames" / "roles.safetensors"))
    exact = softmax(run_module(RoleFinder.of(weights), "cpu")(inputs), -1)
    np.testing.assert_allclose(softmax(encoder.role_finder(inputs), -1), exact, atol=0.1)
    assert exact[0, :, 0].argmax(1).tolist() == [1, 2]


@pytest.mark.parametrize("bits", [7, 8])
def test_only_the_matrices_of_linear_layers_are_quantised(bits):
    matrix = np.random.default_rng(0).normal(size=(6, 16)).astype(np.float32)
    stored = quantise({"a.weight": matrix, "a.bias": matrix[0], "table.weight": matrix}, bits)
    assert [name for name, one in stored.items() if one.dtype == np.int8] == ["a.weight"]
    assert np.abs(stored["a.weight"]).max() == 2 ** (bits - 1) - 1
    errors = np.abs(dequantise(stored)["a.weight"] - matrix)
    assert (errors <= 0.501 * stored["a.weight.scale"]).all()


def test_languages_share_one_loaded_encoder():
    assert encoder_for("es") is encoder_for("th") is not encoder_for("en")
