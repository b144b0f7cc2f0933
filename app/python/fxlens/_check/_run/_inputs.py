"""The inputs of a call as they were, and the private view that each run gets of them."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from ._memory import require_room
from ._operators import Unchecked
from ._program import mapped, tensors_in

#: Storages up to this size are copied whether or not a write to them is declared.
_SMALL_BYTES = 1 << 16
_HARMLESS = (int, float, complex, bool, str, type(None), torch.dtype, torch.device, torch.Generator)


class Restart(Exception):
    """A run was about to write a storage that it shares. From now on it gets a copy."""


def is_plain(tensor: Tensor) -> bool:
    """Whether it is all in one storage, which can be read."""
    return (
        type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.layout == torch.strided
        and not (tensor.is_quantized or tensor.is_nested or tensor.is_meta)
        and bool(torch._C._has_storage(tensor))
    )


def storage_key(tensor: Tensor) -> int:
    return int(tensor.untyped_storage()._cdata) if torch._C._has_storage(tensor) else id(tensor)


def laid_over(storage: Any, like: Tensor) -> Tensor:
    """It has no history and a version counter of its own."""
    tensor = torch.empty(0, dtype=like.dtype, device=like.device)
    tensor.set_(storage, like.storage_offset(), like.shape, like.stride())
    tensor = tensor.conj() if like.is_conj() else tensor
    return tensor._neg_view() if like.is_neg() else tensor


def overlap(left: Tensor, right: Tensor) -> bool:
    """Of two views of one storage."""
    if left.element_size() != right.element_size() or not is_plain(left):
        return True
    count = left.untyped_storage().nbytes() // left.element_size()
    marks = torch.zeros(count, dtype=torch.bool, device=left.device)
    marks.as_strided(right.shape, right.stride(), right.storage_offset()).fill_(True)
    return bool(marks.as_strided(left.shape, left.stride(), left.storage_offset()).any())


def _checksum(storage: Any) -> Tensor:
    words = torch.empty(0, dtype=torch.int64, device=storage.device)
    return words.set_(storage, 0, (storage.nbytes() // 8,)).sum()


def _alias(value: Any) -> Any:
    if isinstance(value, torch.Generator):
        return value.clone_state()
    if isinstance(value, Tensor) and is_plain(value):
        return laid_over(value.untyped_storage(), value)
    return value


def refuse_unless_copyable(name: str, value: Any) -> None:
    if isinstance(value, Tensor):
        if type(value) not in (Tensor, torch.nn.Parameter):
            raise Unchecked(f"`{name}` is a {type(value).__name__}, a subclass of Tensor.")
        if value.is_meta or torch._C._functorch.is_functorch_wrapped_tensor(value):
            raise Unchecked(f"`{name}` holds no values of its own.")
    elif not isinstance(value, _HARMLESS):
        raise Unchecked(f"`{name}` is a {type(value).__name__}, which cannot be copied.")


class Inputs:
    """`written` are the tensors that the real call will write. Those and the small ones are
    copied; the others, which are mostly weights, are read where they are. The inputs of an `outer`
    call, which has written nothing yet, share the copies."""

    def __init__(
        self,
        values: dict[str, Any],
        written: Iterable[Any] = (),
        constants: Iterable[Tensor] = (),
        outer: Inputs | None = None,
    ) -> None:
        for name, value in values.items():
            mapped(value, lambda leaf, name=name: refuse_unless_copyable(name, leaf))  # type: ignore[misc]
        self.values: dict[str, Any] = mapped(values, _alias)
        #: For each input that takes a gradient, whether it is a leaf.
        self.differentiable = {
            name: value.is_leaf
            for name, value in values.items()
            if isinstance(value, Tensor) and value.requires_grad
        }
        #: The storages of which each run gets a copy.
        self.private: set[int] = outer.private if outer else set()
        #: By the original, which is held too, so that its key stays its own.
        self._copies: dict[int, tuple[Any, Any]] = outer._copies if outer else {}
        self._keys = set(map(storage_key, tensors_in(self.values)))
        everyone = filter(is_plain, tensors_in([self.values, list(constants)]))
        self.keep(each for each in everyone if each.untyped_storage().nbytes() <= _SMALL_BYTES)
        self.keep(tensors_in(list(written)))

    def keep(self, tensors: Iterable[Tensor]) -> None:
        wanted = [each for each in tensors if is_plain(each) and not self.was_copied(each)]
        require_room(wanted, 1.5)
        for tensor in wanted:
            key, storage = storage_key(tensor), tensor.untyped_storage()
            if key not in self._copies:
                self._copies[key] = storage, storage.clone()
                self.private.add(key)

    def with_values(self, values: dict[str, Any]) -> Inputs:
        """For another graph of the same call: some of these values, and others that are new."""
        other = copy.copy(self)
        other.values = values
        return other

    def checksums(self) -> dict[str, Tensor]:
        """Of those that were not copied."""
        return {
            name: _checksum(value.untyped_storage())
            for name, value in self.values.items()
            if isinstance(value, Tensor) and is_plain(value) and not self.was_copied(value)
        }

    def refuse_if_changed(self, checksums: dict[str, Tensor]) -> None:
        for name, checksum in self.checksums().items():
            if not torch.equal(checksum, checksums[name]):
                raise Unchecked(f"The call changed `{name}`, although no operator declares that.")

    def was_copied(self, tensor: Tensor) -> bool:
        return storage_key(tensor) in self._copies

    def shares(self, tensor: Tensor) -> bool:
        """Whether a run's tensor is one of the program's own, which no run has written."""
        return storage_key(tensor) in self._keys

    def storage_before(self, tensor: Tensor) -> Any:
        copied = self._copies.get(storage_key(tensor))
        return copied[1] if copied else tensor.untyped_storage()

    def before(self, value: Any) -> Any:
        """As it was before the call. It must not be written."""
        if isinstance(value, Tensor) and is_plain(value):
            return laid_over(self.storage_before(value), value)
        return value


class Workspace:
    """The tensors of one run. Views of one storage stay views of one storage."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._storages: dict[int, Any] = {}
        self._shared: set[int] = set()
        self.values: dict[str, Any] = mapped(inputs.values, self.local)

    def local(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return _alias(value)
        refuse_unless_copyable("A constant", value)
        key = storage_key(value)
        if not is_plain(value):
            self._shared.add(key)
            return value
        if key not in self._storages:
            storage = self._inputs.storage_before(value)
            if key in self._inputs.private:
                storage = storage.clone()
            else:
                self._shared.add(key)
            self._storages[key] = storage
        return laid_over(self._storages[key], value)

    def is_shared(self, tensor: Tensor) -> bool:
        return storage_key(tensor) in self._shared

    def before_write(self, tensors: Iterable[Tensor]) -> None:
        shared = [each for each in tensors if self.is_shared(each)]
        if not all(map(is_plain, shared)):
            raise Unchecked("The graph writes an input that is not a strided tensor.")
        if shared:
            self._inputs.private.update(map(storage_key, shared))
            raise Restart
