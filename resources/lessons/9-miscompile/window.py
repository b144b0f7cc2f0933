"""A sliding window of the last tokens, which PyTorch 2.14.1 compiles wrongly for the CPU."""

import torch
from torch import Tensor


def push(window: Tensor, token: Tensor) -> Tensor:
    window[1:] = window[:-1].clone()
    return token.tanh() * 2


if __name__ == "__main__":
    torch.compile(push)(torch.arange(36.0).view(6, 6), torch.ones(6))
