"""Runs a rule file, and gathers the rules that it registers."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import re
import sys
import typing
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any
from unittest import mock

from torch._inductor import pattern_matcher
from torch._inductor.custom_graph_pass import CustomGraphPass

from .._format._writer import Record
from .._record import _code
from .._record._errors import error_record
from .._record._patterns import Rule, kind_of, operands_of
from .._record._stack import frames
from . import _reload

_REGISTERS = re.compile(r"\w*register_\w*(pattern|replacement)")


@dataclasses.dataclass
class RuleSet:
    name: str
    #: As a PatternMatcherPass has them: by operator, in the order in which they are tried.
    entries: dict[Any, list[Any]]


@dataclasses.dataclass
class RuleFile:
    module: ModuleType
    sets: list[RuleSet]
    #: The top-level patterns that are no part of another, by name.
    patterns: dict[str, Any]
    #: Notes on what was called to have rules registered, and errors of those calls.
    remarks: list[Record]


class _Registrations:
    def __init__(self) -> None:
        self.sets: dict[int, Any] = {}
        self.entries: set[int] = set()
        self.callers: set[CodeType] = set()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        register = pattern_matcher.PatternEntry.register

        def noting(entry: Any, passes: Any, *args: Any, **kwargs: Any) -> None:
            register(entry, passes, *args, **kwargs)
            if isinstance(passes, (dict, pattern_matcher.PatternMatcherPass)):
                self.sets[id(passes)] = passes
                self.entries.add(id(entry))
                self.callers.update(frame.f_code for frame in frames())

        with mock.patch.object(pattern_matcher.PatternEntry, "register", noting):
            yield

    def sets_of(self, module: ModuleType) -> Iterator[RuleSet]:
        """Without the rules that PyTorch adds meanwhile, unless the file is PyTorch's."""

        def is_wanted(entry: Any) -> bool:
            if id(entry) not in self.entries:
                return False
            code = Rule.of_entry(entry).code
            return code is None or _code.is_users(code) or code.co_filename == module.__file__

        variables = {id(value): name for name, value in vars(module).items()}
        for each in self.sets.values():
            listed = getattr(each, "patterns", each).items()
            entries = {key: kept for key, found in listed if (kept := [*filter(is_wanted, found)])}
            name = getattr(each, "pass_name", None) or variables.get(id(each), "rules")
            if entries:
                yield RuleSet(name, entries)


def _code_of(thing: Any) -> CodeType | None:
    return getattr(
        inspect.unwrap(thing.__init__ if inspect.isclass(thing) else thing), "__code__", None
    )


def _names_reached(thing: Any, own: dict[str, Any]) -> set[str]:
    """All that its code mentions, and that of the file's functions and classes among them."""
    names: set[str] = set()
    waiting: list[object] = [_code_of(thing)]
    for code in waiting:
        if isinstance(code, CodeType):
            waiting += code.co_consts
            waiting += [_code_of(own[n]) for n in code.co_names if n in own and n not in names]
            names.update(code.co_names)
    return names


def _defaults_for(thing: Any) -> list[type] | None:
    """The classes of the arguments that it needs, if each is a config or a set of rules."""
    function = inspect.unwrap(thing.__init__ if inspect.isclass(thing) else thing)
    try:
        hints = typing.get_type_hints(function)
    except NameError:  # it is imported for type checkers only
        hints = {}
    kinds: list[Any] = [
        hints.get(name)
        for name, parameter in inspect.signature(thing).parameters.items()
        if parameter.default is parameter.empty
        and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    known = (k is pattern_matcher.PatternMatcherPass or dataclasses.is_dataclass(k) for k in kinds)
    return kinds if all(known) else None


def _registrars(module: ModuleType) -> dict[str, tuple[Any, list[type]]]:
    """The file's passes, and its outermost functions that register rules and compile nothing."""
    own = {
        name: thing
        for name, thing in vars(module).items()
        if callable(thing)
        and getattr(thing, "__module__", None) == module.__name__
        and _code_of(thing)
    }
    found, inner = {}, set()
    for name, thing in own.items():
        names = _names_reached(thing, own)
        is_pass = inspect.isclass(thing) and issubclass(thing, CustomGraphPass)
        registers = is_pass or any(map(_REGISTERS.fullmatch, names))
        if not registers or "compile" in names or inspect.isabstract(thing):
            continue
        if (kinds := _defaults_for(thing)) is not None:
            found[name] = thing, kinds
            inner |= names - {name}
    return {name: registrar for name, registrar in found.items() if name not in inner}


def _call(name: str, thing: Any, kinds: list[type]) -> Record:
    call = f"{name}({', '.join(f'{kind.__name__}()' for kind in kinds)})"
    try:
        with contextlib.ExitStack() as stack:
            arguments = [kind() for kind in kinds]
            for argument in arguments:
                if type(argument).__name__ == "VllmConfig":  # its layers read the current one
                    stack.enter_context(
                        sys.modules["vllm.config"].set_current_vllm_config(argument)
                    )
            thing(*arguments)
    except Exception as error:
        record = error_record(error)
        advice = f"the rest of {call} is left out; it may need your own config"
        return {**record, "message": f"{record['message']} ({advice})"}
    doubt = " With your own config they may differ." * any(map(dataclasses.is_dataclass, kinds))
    return {"type": "note", "kind": "rules", "text": f"{call} was called to register rules.{doubt}"}


def _bare_patterns(module: ModuleType) -> dict[str, Any]:
    named = {name: value for name, value in vars(module).items() if kind_of(value)}
    parts: set[int] = set()
    waiting = list(named.values())
    for pattern in waiting:
        for operand in operands_of(pattern):
            if id(operand) not in parts:
                parts.add(id(operand))
                waiting.append(operand)
    return {n: p for n, p in named.items() if id(p) not in parts and hasattr(p, "fns")}


@functools.lru_cache(maxsize=1)
def load(file: str, source: str | None, registering: str | None) -> RuleFile:
    """`registering` is Python that runs after the file, in place of the calls that are guessed."""
    registrations, remarks = _Registrations(), []
    with registrations.watching():
        module = _reload.load(file, source)
        if registering:
            exec(compile(registering, "<register>", "exec", dont_inherit=True), vars(module))
        else:
            for name, (thing, kinds) in _registrars(module).items():
                if _code_of(thing) not in registrations.callers:
                    remarks.append(_call(name, thing, kinds))
    return RuleFile(module, list(registrations.sets_of(module)), _bare_patterns(module), remarks)
