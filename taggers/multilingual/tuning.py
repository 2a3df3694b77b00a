"""The multilingual encoder in torch, for training it further."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .. import devices
from ..heads import WIDTH
from ..network import Body
from ..pieces import Row, batches_by_length, pad
from ..pretrained import MULTILINGUAL, piece_embeddings
from .rows import DEPTHS, depths_of, told_apart


class TunableBody(Body):
    def __init__(self, weights: Mapping[str, NDArray]) -> None:
        """From the pretrained model's weights or from our own."""
        super().__init__({name: torch.from_numpy(weight) for name, weight in weights.items()})
        self.cases.requires_grad_(False)
        self.within, self.depths = (
            nn.Parameter(torch.tensor(weights.get(name, np.zeros((rows, WIDTH), np.float32))))
            for name, rows in (("within", WIDTH), ("depths", DEPTHS))
        )

    def told_apart(self, states: Tensor, depths: Tensor) -> Tensor:
        return told_apart(states, depths, {"within": self.within, "depths": self.depths})

    def read(self, rows: Sequence[Row]) -> Tensor:
        """One state for each word of the rows."""
        device = self.within.device
        first_words = np.cumsum([0, *(len(row.heads) for row in rows)])
        states, words = [], []
        for batch in batches_by_length([len(row.pieces) for row in rows], devices.batch_pieces()):
            pieces, *others = pad([rows[index] for index in batch])
            inputs = [piece_embeddings(MULTILINGUAL)[pieces], *others]
            found = self(*(torch.from_numpy(array).to(device) for array in inputs))
            width = pieces.shape[1]
            heads = [
                at * width + head for at, index in enumerate(batch) for head in rows[index].heads
            ]
            states.append(found.flatten(0, 1)[heads])
            words += [np.arange(first_words[index], first_words[index + 1]) for index in batch]
        in_order = torch.cat(states)[np.concatenate(words).argsort()]
        return self.told_apart(in_order, torch.from_numpy(depths_of(rows)).to(device))

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        return {name: weight.cpu().numpy() for name, weight in self.state_dict().items()}
