"""The feed-forward half of a Llama layer, for docs/walkthroughs/fusing.md."""

import argparse

import torch
from torch import Tensor, nn
from torch.utils.benchmark import Timer

TOKENS, WIDTH, HIDDEN = 8192, 2048, 8192


class FeedForward(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Linear(WIDTH, HIDDEN, bias=False)
        self.up = nn.Linear(WIDTH, HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(nn.functional.silu(self.gate(x)) * self.up(x))


def model_and_input(device: str) -> tuple[nn.Module, Tensor]:
    with torch.device(device):
        return FeedForward().bfloat16(), torch.randn(TOKENS, WIDTH, dtype=torch.bfloat16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--export", metavar="FILE.pt2", help="only save the graph, with no GPU")
    parser.add_argument("--backend", default="inductor", choices=["inductor", "fxlens"])
    options = parser.parse_args()

    if options.export:
        model, x = model_and_input("meta")
        torch.export.save(torch.export.export(model, (x,)), options.export)
        return

    model, x = model_and_input("cuda")
    compiled = torch.compile(model, backend=options.backend)
    # Another number of threads would make Dynamo compile again while the clock runs.
    threads = torch.get_num_threads()
    timer = Timer("compiled(x)", globals={"compiled": compiled, "x": x}, num_threads=threads)
    with torch.no_grad():
        compiled(x)
        timing = timer.blocked_autorange()
    print(f"{options.backend}: {timing.median * 1e6:.0f} us a call")


if __name__ == "__main__":
    main()
