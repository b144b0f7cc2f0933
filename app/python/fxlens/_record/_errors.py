"""Describes an exception."""

from __future__ import annotations

import contextlib
import traceback
from collections.abc import Iterator
from types import CodeType

from .._format._writer import Record
from . import _code

_MOST_CAUSES = 20


def causes_of(error: BaseException) -> Iterator[BaseException]:
    """The exception itself, then what led to it."""
    cause: BaseException | None = error
    for _ in range(_MOST_CAUSES):
        if cause is None:
            return
        yield cause
        cause = cause.__cause__ or cause.__context__


def steers_dynamo(error: BaseException) -> bool:
    """Dynamo raises and catches these in a compilation that is going well."""
    return any(kind.__name__ in ("RestartAnalysis", "SkipFrame") for kind in type(error).__mro__)


def _is_plumbing(code: CodeType) -> bool:
    return _code.is_ours(code) or code.co_filename == contextlib.__file__


def error_record(error: BaseException) -> Record:
    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    frames = zip(codes, traceback.extract_tb(error.__traceback__))
    shown = [(code, frame) for code, frame in frames if not _is_plumbing(code)]
    places = [f"{frame.filename}:{frame.lineno}" for code, frame in shown if _code.is_users(code)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append(f"{error.filename}:{error.lineno}")
    lines = traceback.format_list([frame for _, frame in shown])
    lines += traceback.format_exception_only(type(error), error)
    return {
        "type": "error",
        "exception": type(error).__name__,
        "message": str(error),
        "traceback": "Traceback (most recent call last):\n" * bool(shown) + "".join(lines),
        "source": places[-1] if places else None,
    }
