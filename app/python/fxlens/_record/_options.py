"""What the user may ask of a recording."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any


@dataclasses.dataclass(frozen=True)
class RecordOptions:
    """Each field is a flag of `record`, a keyword of `fxlens.record()` and a key of the server's
    `record` request. They travel to the recorded processes as JSON.

    core/recording/RecordOptions.h is the same in C++.
    """

    #: Let PyTorch take graphs from its caches, although a hit runs no passes.
    use_caches: bool = False
    #: Run the stages on the run's own tensors, and record the verdicts.
    check: bool = False
    #: Check Dynamo's tracing too, which calls the user's function again.
    check_tracing: bool = False
    #: Let the check's reproducers hold the run's tensors.
    reproducer_data: bool = False
    #: Time Inductor's kernels.
    profile: bool = False
    #: Rules and passes to leave out, each as NAME, or as NAME:N for the Nth from 1.
    skip: Sequence[str] = ()

    def __post_init__(self) -> None:
        for each in self.skip:
            if re.search(r"^$|^:|:([-0]\d*)?$", each):
                raise ValueError(f"cannot skip {each!r}: give NAME, or NAME:N with N from 1")

    @property
    def judges(self) -> bool:
        return self.check or self.check_tracing or self.reproducer_data

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> RecordOptions:
        """Ignores other keys, and takes None for the default."""
        names = (field.name for field in dataclasses.fields(cls))
        return cls(**{name: values[name] for name in names if values.get(name) is not None})
