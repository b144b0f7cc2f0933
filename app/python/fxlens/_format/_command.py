"""What a file may say of a command line. core/recording/PublicCommand.cpp does the same."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence


def public_command(command: Sequence[str]) -> list[str]:
    """The names of the program and of a Python's script. Any other word may hold a secret."""
    words = iter(command)
    program = os.path.basename(next((w for w in words if w != "env" and "=" not in w), ""))
    if not re.fullmatch(r"python[\d.t]*", program):
        return [program]
    for word in words:
        if not word.startswith("-"):
            return [program, os.path.basename(word)]
        if word == "-":
            break
        # Python's options that take a value, which may follow in the same word: -uc CODE, -Xdev.
        option = re.fullmatch(r"-[^-cmWX]*([cmWX])(.*)", word, re.DOTALL)
        if option is None:
            continue
        value = option[2] or next(words, "")
        if option[1] == "c":
            return [program, "-c"]
        if option[1] == "m":
            return [program, "-m", value]
    return [program]
