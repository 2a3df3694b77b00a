"""The encoder and the role finder in torch, for training them and for running them on a GPU."""

from collections.abc import Mapping

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ..arrays import Floats
from ..dropout import Dropout
from ..graphs import Run
from ..heads import MAX_DISTANCE, WIDTH
from .families import Family
from .graph import EPSILON, HEAD_WIDTH, ROLE_EPSILON
from .pieces import CASES
from .sentence_pieces import DEPTHS, separate_words
from .weights import layer_count

ROLE_WIDTH = 192
DROPOUT = 0.1


class TransformerLayer(nn.Module):
    """As in BERT."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.shape = width // HEAD_WIDTH, HEAD_WIDTH
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.widen, self.narrow = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.first_norm, self.second_norm = (
            nn.LayerNorm(width, EPSILON),
            nn.LayerNorm(width, EPSILON),
        )
        self.dropout = Dropout(DROPOUT)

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


class BodyModule(nn.Module):
    """Takes word-piece vectors and not ids: those stay as pretrained, so they need not ship."""

    def __init__(self, family: Family, weights: Mapping[str, NDArray]) -> None:
        super().__init__()
        self.positions, self.segments = nn.Embedding(512, WIDTH), nn.Embedding(2, WIDTH)
        self.cases = nn.Embedding(CASES, WIDTH)
        self.norm, self.dropout = nn.LayerNorm(WIDTH, EPSILON), Dropout(DROPOUT)
        self.layers = nn.ModuleList(
            TransformerLayer(WIDTH, 4 * WIDTH) for _ in range(layer_count(weights))
        )
        if family.words_share_pieces:
            self.within = nn.Parameter(torch.zeros(WIDTH, WIDTH))
            self.depths = nn.Parameter(torch.zeros(DEPTHS, WIDTH))
        _load(self, weights)

    def separate_words(self, states: Tensor, depths: Tensor) -> Tensor:
        return separate_words(states, depths, self.within, self.depths)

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
        self.norm = nn.LayerNorm(ROLE_WIDTH, ROLE_EPSILON)
        self.layers = nn.ModuleList(TransformerLayer(ROLE_WIDTH, 2 * ROLE_WIDTH) for _ in range(3))
        self.asked = nn.Sequential(
            nn.Linear(2 * ROLE_WIDTH, ROLE_WIDTH), nn.GELU(), nn.Linear(ROLE_WIDTH, ROLE_WIDTH)
        )
        self.edges = nn.Linear(ROLE_WIDTH, 2 * ROLE_WIDTH)
        for table in (self.frames, self.roles, self.distances):
            nn.init.normal_(table.weight, std=0.2)

    @classmethod
    def of(cls, weights: Mapping[str, NDArray]) -> "RoleFinder":
        finder = cls(len(weights["frames.weight"]), len(weights["roles.weight"]))
        _load(finder, weights)
        return finder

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


def _load(module: nn.Module, weights: Mapping[str, NDArray]) -> None:
    module.load_state_dict({name: torch.from_numpy(weights[name]) for name in module.state_dict()})


def arrays_of(module: nn.Module) -> dict[str, Floats]:
    return {name: weight.cpu().numpy() for name, weight in module.state_dict().items()}


def run_module(module: nn.Module, device: str) -> Run:
    module.eval().requires_grad_(False).to(device)

    def run(inputs: Mapping[str, NDArray]) -> Floats:
        tensors = {name: torch.from_numpy(array).to(device) for name, array in inputs.items()}
        return module(**tensors).cpu().numpy()

    return run
