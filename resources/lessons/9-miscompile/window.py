"""A sliding window of the last tokens, which PyTorch 2.14.1 compiles wrongly for the CPU."""

import torch
from torch import Tensor


def shift(window: Tensor) -> None:
    window[1:] = window[:-1].clone()


if __name__ == "__main__":
    torch.compile(shift)(torch.arange(36.0).view(6, 6))
