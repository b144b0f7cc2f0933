"""The check raises no false alarm, leaves the program alone, and says what it left out."""

import random
from unittest import mock

import torch
import torch.nn.functional as F
from check_support import CheckCase, compiled, gate
from torch import nn
from torch.utils.checkpoint import checkpoint


class RightProgramsTest(CheckCase):
    def test_nothing_is_noticed_on_either_side(self):
        def train():
            torch.manual_seed(1)
            layers = nn.Linear(8, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Dropout(0.5)
            model, x = nn.Sequential(*layers), torch.randn(6, 8)
            hooked = []
            model[0].weight.register_hook(lambda gradient: hooked.append(1))

            def step(x):
                x.mul_(2)
                with torch.autocast("cpu"):
                    y = checkpoint(model[0], model(x), use_reentrant=False)
                return y.float().topk(3).values.square().mean()

            torch.compiler.reset()
            torch.compile(step, backend="aot_eager")(x).backward()
            tensors = [x, *model.state_dict().values(), *(p.grad for p in model.parameters())]
            versions = [each._version for each in model.state_dict().values()]
            return [each.tolist() for each in (*tensors, torch.rand(2))], versions, hooked

        expected, state = train(), random.getstate()
        with self.checked(check_tracing=True) as found:
            self.assertEqual(train(), expected)
        self.assertEqual(random.getstate(), state)
        self.assertEqual(found.verdicts("differs"), [])
        self.assertLessEqual({"aot", "pass", "partition", "codegen"}, found.stages())

    def test_what_a_custom_operator_does_on_the_side_happens_once(self):
        library = torch.library.Library("unnoticed", "DEF")
        self.addCleanup(library._destroy)
        library.define("noted(Tensor x, Tensor(a!) out) -> ()")
        library.define("scaled(Tensor x) -> Tensor")
        seen, calls, total = [], 0, torch.zeros(100_000)

        def noted(x, out):
            seen.append(x.shape)
            total[:4].add_(x)
            out.copy_(x.cos())

        def scaled(x):
            nonlocal calls
            calls += 1
            return x * 3

        library.impl("noted", noted, "CPU")
        library.impl("scaled", scaled, "CPU")
        torch.library.register_fake("unnoticed::noted", lambda x, out: None, lib=library)
        torch.library.register_fake("unnoticed::scaled", torch.empty_like, lib=library)

        def function(x):
            out = torch.empty_like(x)
            torch.ops.unnoticed.noted(x, out)
            return torch.ops.unnoticed.scaled(out)

        for done, options in enumerate(
            [{"check_tracing": True}, {"check": False, "profile": True}]
        ):
            with self.checked(**options) as found:
                torch.compile(function)(torch.ones(4))
            self.assertEqual(found.complaints(), [])
            self.assertEqual((len(seen), calls, total[0]), (done + 1,) * 3)
        self.assertTrue(found.all("times"))

    def test_awkward_ones(self):
        def aliased(a, b):
            a.add_(1)
            return a * b

        def partly_filled(x):
            y = torch.empty(8)
            y[:4] = x
            return y

        def loop(x):
            return torch.while_loop(
                lambda n, x: n < 3, lambda n, x: (n + 1, x.sin()), (torch.tensor(0), x)
            )

        base = torch.randn(3, 4)
        special = torch.tensor([0.0, -0.0, 1e-40, torch.inf, -torch.inf, torch.nan, 3e38])
        programs = [
            (aliased, base[:2], base[1:]),
            (partly_filled, torch.randn(4)),
            (torch.vmap(torch.func.grad(lambda x: x.sin().sum())), torch.randn(3, 4)),
            (loop, torch.randn(4)),
            (lambda x: (F.softplus(x), x.softmax(0), 1 / x), special),
            (
                lambda x: F.layer_norm(x, [64]).mul(9).round().to(torch.int8),
                torch.randn(9, 64).half(),
            ),
            (lambda x: torch.fft.rfft(x).conj() * 2, torch.randn(8, requires_grad=True)),
        ]
        for at, (function, *inputs) in enumerate(programs):
            with self.subTest(at):
                with self.checked() as found:
                    compiled(function)(*inputs)
                self.assertEqual(found.complaints(), [])
                self.assertIn("aot", found.stages())

    def test_an_optimizer_and_a_checkpoint_with_dropout(self):
        weight = torch.randn(4, 4, requires_grad=True)
        optimizer = torch.optim.SGD([weight], momentum=0.9, foreach=True)
        with self.checked() as found:
            step = torch.compile(
                lambda: checkpoint(lambda w: F.dropout(w).sum(), weight, use_reentrant=False)
            )
            step().backward()
            torch.compile(optimizer.step)()
        self.assertEqual(found.complaints(), [])
        self.assertEqual([each for each in found.all("check") if "omitted" in each], [])

    def test_without_float64_only_gross_errors_are_claimed(self):
        from fxlens._check._judge import _reference

        full = mock.patch.object(_reference, "require_room", side_effect=MemoryError)
        with full, self.checked() as found:
            compiled(lambda x: F.gelu(x) - x)(torch.randn(99) + 4)
        self.assertEqual(found.complaints(), [])
        self.assertIn("only gross errors", found.all("check", stage="aot")[0]["omitted"])

    def test_weights_are_not_copied_and_values_are_only_summarised(self):
        weight, cache = torch.randn(300, 300), torch.zeros(300, 300)
        x = torch.tensor([1.234567, 2.345678, 3.456789, -1.0]).repeat(75)
        copied, clone = [], torch.UntypedStorage.clone

        def counting(storage):
            copied.append(storage.data_ptr())
            return clone(storage)

        with mock.patch.object(torch.UntypedStorage, "clone", counting), self.checked() as found:
            compiled(lambda x: cache.add_(weight @ x).sum() + x.log())(x)
        self.assertEqual(found.complaints(), [])
        self.assertIn(cache.data_ptr(), copied)
        self.assertNotIn(weight.data_ptr(), copied)
        self.assertNotIn("2.345", self.file.read_text())
        rows = [row[1:6] for each in found.all("values", graph=1) for row in each["nodes"]]
        self.assertIn([-1, 3.4568, 1.5093, 0, 0], rows)
        self.assertIn([0.21072, 1.2403, 0.76788, 75, 0], rows)

    def test_what_cannot_be_checked_costs_one_note(self):
        from fxlens._check._run import _interpreter
        from torch.testing._internal.two_tensor import TwoTensor

        x = torch.randn(4, requires_grad=True)
        failing = mock.patch.object(_interpreter.Walker, "walk", side_effect=torch.OutOfMemoryError)
        with failing, self.checked() as found:
            compiled(torch.sin)(x).sum().backward()
        torch.testing.assert_close(x.grad, x.cos())
        self.assertEqual(len(found.all("note")), 1)
        stages = {each["stage"] for each in found.verdicts("not_checked")}
        self.assertLessEqual({"aot", "partition", "codegen"}, stages)

        with self.checked() as found:
            compiled(lambda x: x.sin())(TwoTensor(torch.ones(2), torch.ones(2)))
        self.assertIn(
            "TwoTensor", found.all("check", stage="aot", verdict="not_checked")[0]["message"]
        )
        self.assertIn("codegen", found.stages())

    def test_a_collective_is_not_run_again(self):
        import torch.distributed as distributed
        from torch.distributed import _functional_collectives as collectives
        from torch.testing._internal.distributed.fake_pg import FakeStore

        distributed.init_process_group("fake", rank=0, world_size=2, store=FakeStore())
        self.addCleanup(distributed.destroy_process_group)
        with self.checked() as found:
            group = distributed.group.WORLD
            compiled(lambda x: collectives.all_reduce(x * 2, "sum", group) + 1)(torch.ones(4))
            compiled(lambda x: gate(x, x))(torch.ones(4))
            compiled(lambda x: x.sin())(torch.ones(4))
        notes = [each["text"] for each in found.all("note")]
        self.assertEqual(len(notes), 2, notes)
        self.assertIn("collective", notes[0])
        self.assertIn("may wait for other ranks", notes[1])
        self.assertIn("codegen", found.stages())
