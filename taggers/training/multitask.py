"""The multi-task encoder: MiniLM with heads for frames, roles, values, slot types and acts."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ..arrays import Floats
from ..encoder.families import Family
from ..encoder.modules import BodyModule, RoleFinder
from ..heads import ACTS, WIDTH

FRAME_WIDTH, TYPE_WIDTH, INTENT_WIDTH = 192, 128, 192


class Heads(nn.Module):
    """Linear maps of word and turn states, which inference applies in numpy."""

    def __init__(self, frames: int) -> None:
        super().__init__()
        self.target = nn.Linear(WIDTH, 1)
        self.sense, self.frame = nn.Linear(WIDTH, FRAME_WIDTH), nn.Linear(FRAME_WIDTH, frames)
        self.value = nn.Linear(WIDTH, 3)
        self.slot, self.intent = nn.Linear(WIDTH, TYPE_WIDTH), nn.Linear(WIDTH, INTENT_WIDTH)
        self.act = nn.Linear(WIDTH, len(ACTS))


class MultiTaskModel(nn.Module):
    def __init__(self, family: Family, base: Mapping[str, Floats], frames: int, roles: int) -> None:
        super().__init__()
        self.pieces = nn.Embedding.from_pretrained(torch.from_numpy(base["pieces"]))
        self.body, self.heads = BodyModule(family, base), Heads(frames)
        self.role_finder = RoleFinder(frames, roles)
        # A label's prototype is made from its name, so like-named slots of all domains share one.
        self.type_of_name = nn.Linear(WIDTH, TYPE_WIDTH)
        self.intent_of_name = nn.Linear(WIDTH, INTENT_WIDTH)

    def forward(self, pieces: Tensor, cases: Tensor, segments: Tensor, mask: Tensor) -> Tensor:
        return self.body(self.pieces(pieces), cases, segments, mask)
