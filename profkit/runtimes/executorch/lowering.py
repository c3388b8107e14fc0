"""From an Operation to an ExecuTorch program. It imports torch."""

# torch is optional, and without it Module is Any.
# mypy: disable-error-code="import-not-found, import-untyped, misc"

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch.utils.flop_counter import FlopCounterMode

from profkit.errors import InputError
from profkit.runtimes.operation import Operand, Operation
from profkit.tools.commands import failing_as

_NAMES = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional}


class Lowered(NamedTuple):
    program: bytes
    flops: int  # As PyTorch counts them, for matrix products, convolutions and attention only.
    delegated: bool  # Whether any of it went to a delegate.


class OneOperation(torch.nn.Module):
    """The operation in eager PyTorch. Its weights are the same every time that it is built."""

    def __init__(self, operation: Operation) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.function = _function(operation)
        self.keywords = {name: _evaluate(value) for name, value in operation.keywords}
        self.is_constant = [operand.constant for operand in operation.operands]
        tensors = [(operand.constant, _tensor(operand)) for operand in operation.operands]
        self.constants = torch.nn.ParameterList(
            torch.nn.Parameter(tensor, requires_grad=False) for const, tensor in tensors if const
        )
        self.example = tuple(tensor for const, tensor in tensors if not const)
        self.eval()

    def forward(self, *inputs: torch.Tensor) -> Any:
        constants, variables = iter(self.constants), iter(inputs)
        operands = [next(constants if const else variables) for const in self.is_constant]
        return self.function(*operands, **self.keywords)


def lower(operation: Operation) -> Lowered:
    subject = f"{operation.expression} on {operation.shapes} ({operation.dtypes})"
    with failing_as(f"PyTorch cannot run {subject}", "Check the shapes, dtypes and --kwarg."):
        module = OneOperation(operation)
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            module(*module.example)
    with failing_as(f"ExecuTorch cannot export {subject}", "Try another dtype or backend."):
        partitioners = [XnnpackPartitioner()] if operation.backend == "xnnpack" else []
        exported = torch.export.export(module, module.example)
        program = to_edge_transform_and_lower(exported, partitioner=partitioners).to_executorch()
    delegated = bool(program.executorch_program.execution_plan[0].delegates)
    return Lowered(program.buffer, counter.get_total_flops(), delegated)


def _function(operation: Operation) -> Callable[..., Any]:
    function: Callable[..., Any] = _evaluate(operation.expression)
    if not callable(function) or isinstance(function, type):
        raise InputError(
            f"{operation.expression} is neither a function nor a module instance. Write it like "
            "torch.mm, 'nn.Linear(256, 64)' or 'lambda a, b: a @ b.T'."
        )
    dtype = getattr(torch, operation.operands[0].dtype)
    if isinstance(function, torch.nn.Module) and dtype.is_floating_point:
        function.to(dtype)
    return function


def _evaluate(python: str) -> Any:
    with failing_as(f"cannot evaluate {python}", "It is Python, with torch, nn and F imported."):
        return eval(python, dict(_NAMES))


def _tensor(operand: Operand) -> torch.Tensor:
    """From the ranges that the runner draws its inputs from."""
    dtype = getattr(torch, operand.dtype)
    values = torch.rand(operand.shape)
    tensor = (values * 2 - 1 if dtype.is_floating_point else values.round()).to(dtype)
    return tensor.to(memory_format=torch.channels_last) if operand.channels_last else tensor
