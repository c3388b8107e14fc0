"""Sharing a set of options between commands, which typer has no notion of."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Command = Callable[..., None]


def option_groups(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Replace each named parameter of a command by those of a function that makes its value."""

    def decorate(command: Command) -> Command:
        members = {name: inspect.signature(make).parameters for name, make in groups.items()}
        own = inspect.signature(command).parameters
        parameters = [parameter for name, parameter in own.items() if name not in groups]
        parameters += [parameter for each in members.values() for parameter in each.values()]

        @functools.wraps(command)
        def wrapper(**values: Any) -> None:
            made = {
                name: make(**{member: values.pop(member) for member in members[name]})
                for name, make in groups.items()
            }
            command(**values, **made)

        keywords = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in parameters]
        wrapper.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate
