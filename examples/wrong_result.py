"""A model that PyTorch 2.14.1 compiles wrongly on a CPU, for docs/walkthroughs/wrong-result.md."""

import torch
from torch import Tensor, nn


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Linear(width, width, bias=False)
        self.up = nn.Linear(width, 4 * width, bias=False)
        self.down = nn.Linear(4 * width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mix(x)
        return torch.add(x, self.down(self.up(x).relu()), alpha=0.5)


def main() -> None:
    torch.manual_seed(0)
    model, x = Block(32), torch.randn(8, 32)
    with torch.no_grad():
        agree = torch.allclose(torch.compile(model)(x), model(x), atol=1e-5)
    print("Compiled and eager agree:", agree)


if __name__ == "__main__":
    main()
