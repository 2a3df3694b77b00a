"""The encoders and the role finder in torch, for training them and for running them on a GPU."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from .graphs import Run
from .heads import MAX_DISTANCE, WIDTH
from .pieces import CASES

ROLE_WIDTH = 192
DROPOUT = 0.1
_BERT_NAMES = {
    "attention.self.query": "query",
    "attention.self.key": "key",
    "attention.self.value": "value",
    "attention.output.dense": "mix",
    "attention.output.LayerNorm": "first_norm",
    "intermediate.dense": "widen",
    "output.dense": "narrow",
    "output.LayerNorm": "second_norm",
    "encoder.layer": "layers",
    "embeddings.position_embeddings": "positions",
    "embeddings.token_type_embeddings": "segments",
    "embeddings.LayerNorm": "norm",
}


class Layer(nn.Module):
    """A BERT layer, written out so that it exports to a plain graph that quantises well."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.shape = width // 32, 32
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.widen, self.narrow = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width, 1e-12), nn.LayerNorm(width, 1e-12)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        query, key, value = (
            part(states).reshape(states.shape[0], -1, *self.shape).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, bias.to(query.dtype))
        states = self.first_norm(states + self.dropout(self.mix(mixed.transpose(1, 2).flatten(2))))
        widened = functional.gelu(self.widen(states))
        return self.second_norm(states + self.dropout(self.narrow(widened)))


def _attend(layers: nn.ModuleList, states: Tensor, mask: Tensor) -> Tensor:
    bias = (mask[:, None, None, :].float() - 1) * 1e4
    for layer in layers:
        states = layer(states, bias)
    return states


class Body(nn.Module):
    """Takes word-piece vectors and not ids: those stay as pretrained, so they need not ship."""

    def __init__(self, pretrained: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.positions, self.segments = nn.Embedding(512, WIDTH), nn.Embedding(2, WIDTH)
        self.cases = nn.Embedding(CASES, WIDTH)
        self.norm, self.dropout = nn.LayerNorm(WIDTH, 1e-12), nn.Dropout(DROPOUT)
        depth = sum(name.endswith("query.weight") for name in pretrained)
        self.layers = nn.ModuleList(Layer(WIDTH, 4 * WIDTH) for _ in range(depth))
        renamed = {"cases.weight": torch.zeros(CASES, WIDTH)}
        for name, weight in pretrained.items():
            for theirs, ours in _BERT_NAMES.items():
                name = name.replace(theirs, ours)
            renamed[name] = weight
        self.load_state_dict({name: renamed[name] for name in self.state_dict()})

    def forward(self, vectors: Tensor, cases: Tensor, segments: Tensor, mask: Tensor) -> Tensor:
        positions = self.positions.weight[: vectors.shape[1]]
        summed = vectors + positions + self.cases(cases) + self.segments(segments)
        return _attend(self.layers, self.dropout(self.norm(summed)), mask)


class RoleFinder(nn.Module):
    """Points at the first and last word of each role of one target. Position 0 means absent."""

    def __init__(self, frames: int, roles: int) -> None:
        super().__init__()
        self.words, self.target = nn.Linear(WIDTH, ROLE_WIDTH), nn.Linear(WIDTH, ROLE_WIDTH)
        self.frames, self.roles = nn.Embedding(frames, ROLE_WIDTH), nn.Embedding(roles, ROLE_WIDTH)
        self.distances = nn.Embedding(2 * MAX_DISTANCE + 1, ROLE_WIDTH)
        self.norm = nn.LayerNorm(ROLE_WIDTH)
        self.layers = nn.ModuleList(Layer(ROLE_WIDTH, 2 * ROLE_WIDTH) for _ in range(3))
        self.asked = nn.Sequential(
            nn.Linear(2 * ROLE_WIDTH, ROLE_WIDTH), nn.GELU(), nn.Linear(ROLE_WIDTH, ROLE_WIDTH)
        )
        self.edges = nn.Linear(ROLE_WIDTH, 2 * ROLE_WIDTH)
        for table in (self.frames, self.roles, self.distances):
            nn.init.normal_(table.weight, std=0.2)

    def forward(
        self, states: Tensor, mask: Tensor, distances: Tensor, frames: Tensor, roles: Tensor
    ) -> Tensor:
        """Logits of shape (targets, 2, roles, words)."""
        inside = ((distances == 0) * mask).unsqueeze(-1).to(states.dtype)
        target = self.target((states * inside).sum(1) / inside.sum(1)) + self.frames(frames)
        words = self.words(states) + self.distances(distances + MAX_DISTANCE) + target[:, None]
        words = _attend(self.layers, self.norm(words), mask)
        named = self.roles(roles)
        asked = named + self.asked(torch.cat([named, target[:, None].expand_as(named)], -1))
        edges = self.edges(words).reshape(words.shape[0], -1, 2, ROLE_WIDTH).permute(0, 2, 3, 1)
        return asked[:, None] @ edges / 4 + (mask[:, None, None, :].float() - 1) * 1e4


def run_body(weights: Mapping[str, NDArray], device: str) -> Run:
    """From a pretrained BERT's weights or from our own."""
    return _run(Body({name: torch.tensor(table) for name, table in weights.items()}), device)


def run_role_finder(weights: Mapping[str, NDArray], device: str) -> Run:
    finder = RoleFinder(len(weights["frames.weight"]), len(weights["roles.weight"]))
    finder.load_state_dict({name: torch.tensor(weights[name]) for name in finder.state_dict()})
    return _run(finder, device)


def _run(module: nn.Module, device: str) -> Run:
    module.eval().requires_grad_(False).to(device)

    def run(inputs: Mapping[str, NDArray]) -> NDArray[np.float32]:
        tensors = {name: torch.from_numpy(array).to(device) for name, array in inputs.items()}
        return module(**tensors).cpu().numpy()

    return run
