"""Dropout that is quick on a processor."""

import torch
from torch import Tensor, nn

_NOISE = 1 << 20


class Dropout(nn.Module):
    """Takes masks from random places in one long mask, since drawing them is slow on a CPU."""

    mask: Tensor

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.register_buffer("mask", (torch.rand(_NOISE) >= rate) / (1 - rate), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        count = values.numel()
        if 2 * count > len(self.mask):
            self.mask = self.mask.repeat(2 * count // len(self.mask) + 1)
        self.mask = self.mask.to(values.dtype)
        start = int(torch.randint(len(self.mask) - count, ()))
        return values * self.mask[start : start + count].view_as(values)
