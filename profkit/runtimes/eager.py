"""Calling PyTorch on the arrays that the runner reads and writes."""

# mypy: disable-error-code="import-not-found, import-untyped"

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils._pytree import tree_leaves

Tensor = NDArray[Any]


def on_arrays(
    function: Callable[..., Any], dtypes: Sequence[Any] = ()
) -> Callable[[list[Tensor]], list[Tensor]]:
    """Inputs get `dtypes`, if given. Otherwise floats get that of a module's weights."""
    is_module = isinstance(function, torch.nn.Module)
    module: Any = function
    weights = list(module.eval().parameters()) if is_module else []
    floats = next((each.dtype for each in weights if each.is_floating_point()), None)

    def argument(place: int, array: Tensor) -> Any:
        tensor = torch.from_numpy(array.astype(array.dtype.newbyteorder("=")))
        if dtypes:
            return tensor.to(dtypes[place])
        return tensor.to(floats) if floats and tensor.is_floating_point() else tensor

    def forward(inputs: list[Tensor]) -> list[Tensor]:
        with torch.no_grad():
            outputs = function(*(argument(place, each) for place, each in enumerate(inputs)))
        return [_array(each) for each in tree_leaves(outputs) if each is not None]

    return forward


def _array(value: Any) -> Tensor:
    """NumPy has no bfloat16, so float32 stands in for it, as in the runner."""
    if isinstance(value, torch.Tensor):
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    return np.asarray(value)
