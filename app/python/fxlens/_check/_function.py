"""Judges Dynamo's tracing: the user's function is called once more, without torch.compile."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import Graph
from torch.utils import _pytree

from .._record._session import guarded
from ._checker import Checker
from ._dynamo_graph import SourceCall
from ._judge._fingerprints import first_unmatched
from ._judge._reference import Reference
from ._judge._verdict import Judgement, first_line, judge, require_results
from ._report import Blame, reason_for
from ._reproduce import _scripts
from ._run._eager import Call
from ._run._inputs import Inputs
from ._run._interpreter import Outcome
from ._run._isolation import Modes, is_real_call
from ._run._operators import Unchecked, has_other_ranks
from ._run._python_state import python_state_kept
from ._run._random import Tape

#: A guard that is missing shows only in a later call. So the first few calls are checked, and
#: then the first with each new kind of arguments, up to a limit.
_FIRST_CALLS, _MOST_CALLS = 3, 16


def _kind_of(leaf: Any) -> Any:
    if isinstance(leaf, torch.Tensor):
        return leaf.dtype, leaf.dim() if leaf.is_nested else leaf.shape, leaf.requires_grad
    return repr(leaf) if isinstance(leaf, (bool, int, float, str)) else type(leaf)


def _outcome_of(result: Any, arguments: Any) -> list[Any]:
    """A function may also answer by changing a list or a dict that it was given."""
    return [*_pytree.tree_leaves(result), *_pytree.tree_leaves(arguments)]


class CompiledFunction:
    def __init__(self, checker: Checker, compiled: Any, dynamic: bool | None) -> None:
        self._checker, self._compiled, self._dynamic = checker, compiled, dynamic
        self._function = compiled._torchdynamo_orig_callable
        self._calls = 0
        self._kinds: set[Any] = set()
        self._judged: set[int] = set()

    def call(self, args: Any, kwargs: Any) -> Any:
        checker, thread = self._checker, self._checker.thread
        if thread.is_eager:
            return self._function(*args, **kwargs)
        if thread.traced is not None or not self._is_due((args, kwargs)):
            return self._compiled(*args, **kwargs)
        modes, faults = Modes(), checker.report.faults
        python = self._run_eagerly((args, kwargs), modes)
        calls: list[SourceCall] = []
        thread.traced = calls
        try:
            result = self._compiled(*args, **kwargs)
        except Exception as error:
            self._finish(python, calls, faults, (args, kwargs), Outcome(error=error))
            raise
        finally:
            thread.traced = None
        self._finish(python, calls, faults, (args, kwargs), result)
        return result

    @guarded
    def _is_due(self, arguments: Any) -> bool:
        session = self._checker.session
        if self._calls == _MOST_CALLS or not session.is_open or session.muted.has_current():
            return False
        leaves = _pytree.tree_leaves(arguments)
        if torch.compiler.is_compiling() or not is_real_call(leaves):
            return False
        with torch._C.DisableTorchFunction():
            kind = torch.is_grad_enabled(), *map(_kind_of, leaves)
        is_due = self._calls < _FIRST_CALLS or kind not in self._kinds
        self._kinds.add(kind)
        self._calls += is_due
        return is_due

    def _run_eagerly(self, arguments: Any, modes: Modes) -> Reference | str:
        """Or else why it cannot be."""
        try:
            with self._checker.working():
                leaves, spec = _pytree.tree_flatten(arguments)
                if has_other_ranks():
                    raise Unchecked("The function may wait for other ranks.")
                if any(isinstance(each, Iterator) for each in leaves):
                    raise Unchecked("The function is given an iterator, which cannot be rewound.")
                tensors = {f"argument {at}": x for at, x in enumerate(leaves) if torch.is_tensor(x)}
                inputs = Inputs(tensors, tensors.values())
                others = [None if torch.is_tensor(each) else each for each in leaves]
                subject = functools.partial(self._eager_call, list(tensors), others, spec)
                python = Reference(subject, inputs, Tape(), Call(modes))
                require_results(python, "The function")
                assert python.trace is not None
                inputs.keep([tensor for tensor, _ in python.trace.effects])
                return python
        except Exception as error:
            return reason_for(error)

    def _arguments(self, names: list[str], others: list[Any], spec: Any, tensors: Any) -> Any:
        given = dict(zip(names, tensors))
        leaves = [given.get(f"argument {at}", each) for at, each in enumerate(others)]
        return _pytree.tree_unflatten(leaves, spec)

    def _eager_call(self, names: list[str], others: list[Any], spec: Any, *tensors: Any) -> Any:
        args, kwargs = self._arguments(names, others, spec, tensors)
        thread = self._checker.thread
        thread.is_eager = True
        try:
            with python_state_kept([self._function, *others]), torch._C._EnableTorchFunction():
                return _outcome_of(self._function(*args, **kwargs), (args, kwargs))
        finally:
            thread.is_eager = False

    @guarded
    def _finish(
        self, python: Reference | str, calls: list[SourceCall], faults: int, given: Any, result: Any
    ) -> None:
        report = self._checker.report
        graphs = list(dict.fromkeys(call.trail.graph for call in calls))
        new = [graph for graph in graphs if graph not in self._judged]
        self._judged.update(graphs)
        with self._checker.working():
            try:
                if isinstance(python, str):
                    raise Unchecked(python)
                judgement = self._judge(python, given, result)
            except Exception as error:
                for graph in new:
                    report.not_checked(graph, "dynamo", reason_for(error))
                return
            if judgement.differs and report.faults > faults:
                judgement = Judgement(
                    "not_checked", "A later stage is wrong, which hides this one."
                )
            if judgement.differs:
                self._calls = _MOST_CALLS
                self._blame(python, calls, judgement)
                return
            for graph in new:
                report.verdict(graph, "dynamo", judgement)

    @staticmethod
    def _judge(python: Reference, given: Any, result: Any) -> Judgement:
        if isinstance(result, Outcome):
            assert result.error is not None
            text = f"The function runs, but compiled it raises {first_line(result.error)}."
            is_refusal = type(result.error).__module__.startswith("torch.")
            return Judgement("not_checked" if is_refusal else "differs", text)
        assert python.trace is not None and python.native.draws is not None
        real = Outcome.of(_outcome_of(result, given), {})
        counts = [sum(x[0] == "result" for x in each.values) for each in (real, python.native)]
        if counts[0] != counts[1]:
            return Judgement(
                "differs", f"It leaves {counts[0]} values, and should leave {counts[1]}."
            )
        for at, (tensor, expected) in enumerate(python.trace.effects):
            label = "input", f"tensor {at} that the function writes"
            python.native.values[label], real.values[label] = expected, tensor
        judgement = judge(python, real, aligned=not python.native.draws.any)
        if python.native.values and any(python.inputs.differentiable):
            judgement.omitted.append("Only the forward was compared with the function's own.")
        return judgement

    def _empty_graph(self) -> int:
        """Where Dynamo has worked out the results by itself, a verdict still needs a graph."""
        graph = Graph()
        graph.output(())
        trail = self._checker.trail_of(graph, "pre_grad", "pre_grad")
        assert trail is not None
        return trail.graph

    def _blame(self, python: Reference, calls: list[SourceCall], judgement: Judgement) -> None:
        report = self._checker.report
        graph = calls[-1].trail.graph if calls else self._empty_graph()

        def search(blame: Blame) -> None:
            nonlocal graph
            for call in calls:
                eager = call.steps.start if call.steps else None
                if eager is None or eager.native.error is not None:
                    continue
                labels = [label for label in eager.native.values if label[0] != "gradient"]
                first = first_unmatched(eager, labels, python)
                if first is not None and first.owner in eager.graph.by_id:
                    graph, blame.nodes = call.trail.graph, [eager.graph.by_id[first.owner]]
                    blame.text = (
                        f"The function makes no value like that of `{blame.nodes[0].name}`."
                    )
                    break
            blame.reproducer = self._script(python, judgement.message)

        blame = report.searched(graph, search)
        report.verdict(graph, "dynamo", judgement, blame)

    def _script(self, python: Reference, about: str) -> str:
        assert python.call is not None and isinstance(python.subject, functools.partial)
        if not inspect.isfunction(self._function) or hasattr(self._function, "__wrapped__"):
            raise Unchecked("Only a plain function can be written into a reproducer.")
        tensors = map(python.inputs.before, python.inputs.values.values())
        arguments = self._arguments(*python.subject.args, tensors)  # type: ignore[call-arg]
        with_data = self._checker.report.with_data
        modes = python.call.modes
        return _scripts.of_function(
            self._function, arguments, modes, self._dynamic, about, with_data
        )
