"""The network in torch, for training. `graph.py` builds the same in ONNX, for labelling."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..dropout import Dropout
from .layout import ACTIVATION_LIMIT, BEFORE_POOLING, TURN_WIDTH, WIDTH, WINDOWS

DROPOUT = 0.1
WORD_DROPOUT = 0.15


class Inputs(NamedTuple):
    """One batch. Words and contexts are rows of the word vectors that come with it."""

    words: Tensor
    windows: list[Tensor]
    turn_of_row: Tensor
    turn_starts: Tensor
    context_words: Tensor
    context_starts: Tensor


class DenseLayer(nn.Module):
    """Linear, normalised and clipped. For labelling it folds into one matrix product."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs, momentum=0.05)

    def forward(self, inputs: Tensor, shortcut: Tensor | None = None) -> Tensor:
        outputs = self.norm(self.linear(inputs))
        if shortcut is not None:
            outputs = outputs + shortcut
        return functional.hardtanh(outputs, 0, ACTIVATION_LIMIT)

    def folded(self) -> tuple[Tensor, Tensor]:
        norm = self.norm
        assert norm.running_mean is not None and norm.running_var is not None
        scale = norm.weight / (norm.running_var + norm.eps).sqrt()
        return self.linear.weight * scale[:, None], norm.bias - norm.running_mean * scale


class Cnn(nn.Module):
    """Convolutions over words, with a vector of the whole turn and its context fed in midway."""

    def __init__(self, slots: int, intents: int, piece_width: int) -> None:
        super().__init__()
        self.pieces = nn.Linear(piece_width, WIDTH, bias=False)
        self.glue = nn.Parameter(torch.zeros(WIDTH))
        self.convolutions = nn.ModuleList(
            DenseLayer((len(offsets) + (depth == len(BEFORE_POOLING))) * WIDTH, WIDTH)
            for depth, offsets in enumerate(WINDOWS)
        )
        self.turn = DenseLayer(3 * WIDTH, TURN_WIDTH)
        self.summary = DenseLayer(TURN_WIDTH, WIDTH)
        self.intents = nn.Linear(TURN_WIDTH, max(intents, 1))
        # Whether a turn has each intent, and last whether it has several.
        self.parts = nn.Linear(TURN_WIDTH, intents + 1)
        self.tags = nn.Linear(WIDTH, 2 * slots + 1)
        # What the tags of one slot, and all B or all I tags, have in common helps the rare ones.
        self.by_slot = nn.Parameter(torch.zeros(slots, 1, WIDTH))
        self.by_place = nn.Parameter(torch.zeros(1, 2, WIDTH))
        self.drop, self.drop_words = Dropout(DROPOUT), Dropout(WORD_DROPOUT)
        with torch.no_grad():
            self.tags.weight *= 0.3
            self.tags.bias[0] = 3
            self.parts.bias.fill_(-3)

    def tag_weights(self) -> Tensor:
        shared = (self.by_slot + self.by_place).reshape(-1, WIDTH)
        return self.tags.weight + functional.pad(shared, (0, 0, 1, 0))

    def forward(self, vectors: Tensor, inputs: Inputs, dtype: torch.dtype) -> tuple[Tensor, ...]:
        """The logits of each row's tags, and of each turn's intents and parts; its vector."""
        hidden = self.drop_words(vectors.to(dtype).index_select(0, inputs.words))
        for depth, (layer, window) in enumerate(
            zip(self.convolutions, inputs.windows, strict=True)
        ):
            read = hidden.index_select(0, window.view(-1)).view(len(hidden), -1)
            if depth == len(BEFORE_POOLING):
                turns = self.drop(self.turn(self.drop(self._pooled(vectors, hidden, inputs))))
                read = torch.cat([read, self.summary(turns).index_select(0, inputs.turn_of_row)], 1)
            hidden = self.drop(layer(read, hidden if depth else None))
        tags = functional.linear(hidden, self.tag_weights(), self.tags.bias)
        return tags, self.intents(turns), self.parts(turns), turns

    def _pooled(self, vectors: Tensor, hidden: Tensor, inputs: Inputs) -> Tensor:
        rows = torch.arange(len(hidden), device=hidden.device)

        def pool(table: Tensor, ids: Tensor, starts: Tensor, mode: str) -> Tensor:
            pooled = functional.embedding_bag(ids, table, starts, mode=mode)
            return pooled[:-1].to(hidden.dtype)  # the last bag is the padding

        return torch.cat(
            [
                pool(hidden.float(), rows[1:], inputs.turn_starts, "max"),
                pool(vectors, inputs.words[1:], inputs.turn_starts, "mean"),
                pool(vectors, inputs.context_words, inputs.context_starts, "mean"),
            ],
            1,
        )
