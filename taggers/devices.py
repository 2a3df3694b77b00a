"""Choosing between the processor and a GPU."""

import ctypes
import os
from functools import cache


@cache
def gpu() -> str | None:
    """The CUDA device, if torch can compute on one. Torch is imported only where a driver is."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return None
    import torch

    # Torch also calls a card available that is full, or too old for its kernels.
    try:
        works = torch.cuda.is_available() and torch.ones(2, device="cuda").sum().item()
    except RuntimeError:
        return None
    return "cuda" if works else None


def processor_has_bfloat() -> bool:
    import torch

    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def batch_pieces() -> int:
    """How many word pieces to read at once. A processor pays for padding, and a GPU for passes."""
    return 16_384 if gpu() else 768
