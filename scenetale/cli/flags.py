"""Flags derived from the `Options` classes, so that an option is defined once."""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from scenetale_core.options import Options

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives each parameter that is typed as an `Options` subclass one flag for each field.

    The command receives the validated object. Field names must differ within a command.
    """
    parameters = inspect.signature(command, eval_str=True).parameters.values()
    groups = {
        parameter.name: parameter.annotation
        for parameter in parameters
        if inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, Options)
    }
    flat = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters if p.name not in groups]
    flat += [flag for group in groups.values() for flag in _flags(group)]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        built = {
            name: group(**{field: values.pop(field) for field in group.model_fields})
            for name, group in groups.items()
        }
        command(**values, **built)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


def _flags(group: type[Options]) -> Iterator[inspect.Parameter]:
    for name, field in group.model_fields.items():
        option = typer.Option(f"--{name.replace('_', '-')}", help=field.description)
        if field.default is True:
            option = typer.Option(help=field.description)  # typer adds the --no- form
        default = field.get_default(call_default_factory=True)
        yield inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if field.is_required() else default,
            annotation=Annotated[field.annotation, option],
        )
