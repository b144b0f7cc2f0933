"""Where the recorder attaches to PyTorch and ExecuTorch.

A hook is `hook(session, original, *args, **kwargs)`. It calls the original just once, with the
arguments as they came, and returns what that returns, unless the user has it left out.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import torch

from .._record import _session
from .._record._journal import unfit_hooks
from . import (
    _edit_hooks,
    _function_hooks,
    _kernel_hooks,
    _matcher_hooks,
    _pass_hooks,
    _plain_functions,
    _replace_hooks,
)
from ._imports import after_import


class Hook(NamedTuple):
    module: str
    attribute: str
    hook: Callable[..., Any]
    #: How many leading arguments the hook reads.
    reads: int
    #: What is lost without it. None if only a name is, or if some versions lack the place.
    loss: str | None


_Row = tuple[str, Callable[..., Any], int, "str | None"]


def _all_hooks() -> list[Hook]:
    edits, rules, passes = _edit_hooks, _matcher_hooks, _pass_hooks
    slower = "Each firing is found by comparing the whole graph, which is slower."
    unnamed = "Changes appear between passes, without the name of their pass."
    no_stage = "Passes are recorded without their stage."
    no_firings = "Firings of this kind of rule are merged into one step of their pass."
    no_misses = "Misses are not recorded."
    no_pass = "These passes are not recorded."
    no_kernels = "Kernels are not recorded."
    kernels, named = _kernel_hooks, passes.named_pass
    functions = _function_hooks
    quantization: list[_Row] = [
        (name, functions.quantization, 1, None)
        for name in ("prepare_pt2e", "prepare_qat_pt2e", "convert_pt2e")
    ]
    table: dict[str, list[_Row]] = {
        "torch.fx.graph": [
            ("Graph.create_node", edits.create_node, 1, slower),
            ("Graph.erase_node", edits.erase_node, 2, slower),
            ("Graph.node_copy", edits.node_copy, 2, None),
        ],
        "torch.fx.node": [
            ("Node.__setattr__", edits.set_attribute, 2, slower),
            ("Node.replace_input_with", edits.edit_node, 1, slower),
            ("Node.replace_all_uses_with", edits.edit_users, 1, slower),
            ("Node.prepend", edits.move_node, 2, slower),
            ("Node.append", edits.move_node, 2, slower),
        ],
        "torch.fx.graph_module": [("GraphModule.recompile", _plain_functions.recompile, 1, None)],
        "torch.fx.interpreter": [("Transformer.transform", functions.transformer, 1, no_pass)],
        "torch.fx.passes.split_module": [("split_module", functions.split, 1, no_pass)],
        "torch.ao.quantization.quantize_pt2e": quantization,
        "torchao.quantization.pt2e.quantize_pt2e": quantization,
        "torch._dynamo.convert_frame": [
            ("get_and_maybe_log_recompilation_reasons", passes.recompilation, 0, None),
        ],
        "torch.fx.passes.graph_transform_observer": [
            ("GraphTransformObserver.apply_gm_pass", passes.observed_pass, 2, unnamed),
            ("GraphTransformObserver.apply_graph_pass", passes.observed_pass, 2, unnamed),
            ("GraphTransformObserver.__enter__", passes.observer_entered, 1, None),
            ("GraphTransformObserver.__exit__", passes.observer_left, 3, None),
        ],
        "torch._dynamo.output_graph": [
            ("OutputGraph.compile_and_call_fx_graph", passes.traced, 1, None),
            ("OutputGraph.call_user_compiler", passes.backend, 2, "Cache hits may go unnoted."),
        ],
        "torch._dynamo.backends.common": [("AotAutograd.__init__", passes.aot_backend, 1, None)],
        "torch._inductor.compile_fx": [
            ("_recursive_pre_grad_passes", passes.pre_grad_stage, 1, no_stage),
            ("_recursive_joint_graph_passes", passes.joint_stage, 1, no_stage),
            ("_recursive_post_grad_passes", passes.post_grad_stage, 1, no_stage),
            ("fx_codegen_and_compile", passes.post_grad_stage, 1, no_stage),
            ("_compile_fx_inner", passes.cache_lookup, 0, None),
            ("view_to_reshape", passes.post_grad_preparation, 1, None),
            ("fake_tensor_prop", passes.post_grad_preparation, 1, None),
        ],
        "torch._inductor.codecache": [
            ("FxGraphHashDetails.__init__", passes.cache_key, 1, "A cached graph runs no passes."),
        ],
        "torch._inductor.freezing": [("freeze", passes.freezing, 2, unnamed)],
        "torch._inductor.graph": [
            ("GraphLowering.run", kernels.lowering, 1, no_kernels),
            ("GraphLowering.codegen", kernels.generation, 1, no_kernels),
            ("GraphLowering.compile_to_module", kernels.module, 1, None),
        ],
        "torch._inductor.scheduler": [
            ("BaseSchedulerNode.mark_run", kernels.marked, 1, "Kernels lack their nodes."),
            ("Scheduler.codegen_extern_call", kernels.library_call, 2, no_kernels),
        ],
        "torch._inductor.codegen.wrapper": [
            (
                "PythonWrapperCodegen.define_kernel",
                kernels.definition,
                3,
                "Kernels lack their source.",
            ),
            ("PythonWrapperCodegen.generate_kernel_call", kernels.generated_call, 2, no_kernels),
        ],
        "torch._inductor.fx_passes.pre_grad": [
            ("fuse_fx", named, 1, None),
            ("stable_topological_sort", named, 1, None),
        ],
        "torch._inductor.fx_passes.joint_graph": [
            ("canonicalize_aten_ir_passes", named, 1, None),
            ("replace_random_passes", named, 1, None),
            ("stable_topological_sort", named, 1, None),
        ],
        "torch._inductor.fx_utils": [
            ("FakeTensorUpdater.incremental_update", passes.fake_tensor_update, 1, None),
        ],
        "torch._inductor.pattern_matcher": [
            ("PatternMatcherPass.apply", rules.pattern_set, 2, no_misses),
            ("PatternExpr.match", rules.match, 2, no_misses),
            ("MultiOutputPattern.match", rules.match, 2, no_misses),
            ("fallback_node_due_to_unsupported_type", rules.unsupported, 1, None),
            ("GraphPatternEntry.apply", rules.firing, 4, no_firings),
            ("LoweringPatternEntry.apply", rules.firing, 4, no_firings),
            ("ReplacementPatternEntry.apply", rules.firing, 4, no_firings),
        ],
        "torch.fx.subgraph_rewriter": [
            ("_replace_pattern", _replace_hooks.replace_pattern, 2, no_pass),
            ("ReplacedPatterns.__init__", _replace_hooks.pattern_replaced, 1, no_firings),
        ],
        "torch.fx.passes.utils.matcher_utils": [
            ("SubgraphMatcher.match", _replace_hooks.subgraph_match, 2, no_firings),
            ("SubgraphMatcher._is_contained", _replace_hooks.subgraph_contained, 2, no_misses),
        ],
        "torch.fx.passes.infra.pass_base": [("PassBase.__call__", passes.pass_object, 2, no_pass)],
        "torch.fx.passes.infra.pass_manager": [
            ("PassManager.__call__", passes.manager, 2, no_pass)
        ],
        "torch.fx.passes.pass_manager": [("PassManager.__call__", passes.manager, 2, no_pass)],
        "vllm.envs": [
            ("compile_factors", passes.vllm_cache_key, 0, "A graph in vLLM's cache runs no passes.")
        ],
        "executorch.exir.pass_base": [
            ("_ExportPassBase.call", passes.pass_object, 2, None),
            ("ExportedProgramPassBase.__call__", passes.pass_object, 2, None),
        ],
        "executorch.exir.pass_manager": [
            ("ExportedProgramPassManager.__call__", passes.manager, 2, None),
        ],
    }
    return [Hook(module, *row) for module, rows in table.items() for row in rows]


def _attach(hook: Hook, module: ModuleType) -> None:
    *path, name = hook.attribute.split(".")
    try:
        owner = functools.reduce(getattr, path, module)
        original = inspect.getattr_static(owner, name)
        if isinstance(original, (staticmethod, classmethod)) or not callable(original):
            raise TypeError("it is not a plain function")
        parameters = inspect.signature(original).parameters.values()
        leading = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        if len(leading) < hook.reads and all(p.kind != p.VAR_POSITIONAL for p in parameters):
            raise TypeError("it takes other arguments")
        setattr(owner, name, _wrapper(original, hook, leading))
    except (AttributeError, TypeError, ValueError) as error:
        if hook.loss is not None:
            place = f"{hook.module}.{hook.attribute}"
            text = f"The hook on {place} does not fit PyTorch {torch.__version__}: {error}."
            unfit_hooks[place] = f"{text} {hook.loss}"


def _wrapper(original: Callable[..., Any], hook: Hook, leading: list[str]) -> Callable[..., Any]:
    call, reads = hook.hook, hook.reads

    @functools.wraps(original)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        session = _session.active
        if session is None or (session.muted and session.muted.has_current()):
            return original(*args, **kwargs)
        while len(args) < reads:  # the hook takes these by position
            if len(args) >= len(leading) or leading[len(args)] not in kwargs:
                return original(*args, **kwargs)
            args = (*args, kwargs.pop(leading[len(args)]))
        return call(session, original, *args, **kwargs)

    return hooked


def attach_all(hooks: list[Hook]) -> None:
    for hook in hooks:
        after_import(hook.module, functools.partial(_attach, hook))


_installed = False


def install() -> None:
    """Hooks each module that is loaded, and the others as they load. Imports none of them."""
    global _installed
    if _installed:
        return
    _installed = True
    attach_all(_all_hooks())
    after_import("torch._inductor.custom_graph_pass", _function_hooks.watch_custom_passes)
    after_import("torch._dynamo.trace_rules", _hide_from_dynamo)
    # A module that has moved is never imported, so its hooks would be missed in silence.
    after_import("torch._inductor.compile_fx", _note_missing_modules)


@_session.guarded
def _hide_from_dynamo(trace_rules: ModuleType) -> None:
    """It skips FX's frames, and must skip the hooks among them too."""
    trace_rules.add("fxlens")


def _note_missing_modules(_compile_fx: ModuleType) -> None:
    for name in ("torch._inductor.pattern_matcher", "torch.fx.passes.graph_transform_observer"):
        if name not in sys.modules:
            text = f"PyTorch {torch.__version__} does not load {name}, so its hooks are not set."
            unfit_hooks[name] = text
