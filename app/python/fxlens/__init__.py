"""Records what PyTorch's passes do to FX graphs, for the fxlens debugger."""

# Every Python process of a recorded command imports this as it starts, so it imports little.
from __future__ import annotations

from ._version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from contextlib import AbstractContextManager
    from os import PathLike
    from typing import Any

    from ._step import Step

__all__ = ["__version__", "backend", "record", "show", "step"]


def record(
    path: str | PathLike[str],
    *,
    use_caches: bool = False,
    check: bool = False,
    check_tracing: bool = False,
    reproducer_data: bool = False,
    profile: bool = False,
    skip: str | Sequence[str] = (),
) -> AbstractContextManager[None]:
    """Records the passes that this process runs inside a `with` block, into the file `path`.

    The passes run even on a graph that PyTorch has cached, unless `use_caches`.
    `check` runs each stage on the tensors of a graph's first call in the block, and records the
    verdicts. `check_tracing` adds Dynamo's tracing, which calls the function again.
    `reproducer_data` lets a fault's reproducer hold the tensors. `profile` times the kernels.
    `skip` leaves rules or passes out of the compile: "NAME", or "NAME:N" for the Nth from 1.

    With several ranks each writes a file of its own: `run.fxlens` becomes `run.rank0.fxlens`.
    If another process is writing `path`, this one writes `run.PID.fxlens`.

    An earlier recording at `path` is replaced once there is a graph. Any other file there raises
    FileExistsError.
    """
    from ._launch._activation import recording
    from ._record._options import RecordOptions

    options = RecordOptions(
        use_caches=use_caches,
        check=check,
        check_tracing=check_tracing,
        reproducer_data=reproducer_data,
        profile=profile,
        skip=[skip] if isinstance(skip, str) else skip,
    )
    return recording(path, options)


def step(name: str, module: Any = None) -> Step:
    """Makes a pass called `name` of a `with` block or, as a decorator, of each call of a function.

    `module` is the GraphModule, Graph or ExportedProgram that is edited. A decorator may leave it
    out: it then takes the first such argument, and follows a graph that the function returns in its
    place. Without a recording this does nothing.
    """
    import sys

    from ._step import Step

    return Step(name, module, sys._getframe(1).f_code)


def backend(
    module: Any,
    example_inputs: list[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Any:
    """For `torch.compile(model, backend=fxlens.backend)`: Inductor, with fxlens's fused GEMMs
    wherever they measure faster. `mode` and `options` are Inductor's own.

    It needs the program `fxlens-gpu`: from the wheel, on PATH, or named by FXLENS_GPU. Without that
    or a usable GPU it is plain Inductor, and says so once.
    """
    from ._backend._compile import compile_graph

    return compile_graph(module, example_inputs, mode, options)


def show(what: Any, *, window: bool = False) -> None:
    """Shows a GraphModule, a Graph or an ExportedProgram as it is now, or the file at a path.

    It opens a window, which outlives this process, and returns at once. In a notebook it shows the
    picture inline, or a recording's page of steps, unless `window`.

    It needs the program `fxlens`: from the wheel, on PATH, or named by FXLENS_PROGRAM.
    """
    from ._show._display import display

    display(what, window)
