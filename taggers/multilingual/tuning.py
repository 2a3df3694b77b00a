"""The multilingual encoder in torch, for training it further."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..heads import WIDTH
from ..network import Body
from ..pieces import Row
from ..pretrained import MULTILINGUAL
from ..tuning import word_states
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
        depths = torch.from_numpy(depths_of(rows)).to(self.within.device)
        return self.told_apart(word_states(self, rows, MULTILINGUAL), depths)

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        return {name: weight.cpu().numpy() for name, weight in self.state_dict().items()}
