"""What programs depend on, as JSON Schema: the routes, the commands and the settings."""

from enum import Enum
from typing import get_args, get_origin

from typer.main import get_command

from hintgate.app.cli.main import app
from hintgate.app.config.settings import Settings
from hintgate.app.web.application import create_api


def commands(command=None, name="hintgate"):
    """By the words that call them. A group counts too, for its own options."""
    command = command or get_command(app)
    yield name, command
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{name} {word}")


def is_option(parameter):
    return parameter.param_type_name == "option"


def schema_of(parameter):
    kind = parameter.type_descriptor.annotation
    repeats = get_origin(kind) is list
    kind = get_args(kind)[0] if repeats else kind
    one = {"type": kind.__name__.lower(), "minimum": parameter.min, "maximum": parameter.max}
    if issubclass(kind, Enum):
        one = {"type": "str", "enum": [member.value for member in kind]}
    schema = {"type": "array", "items": _stated(one)} if repeats else one
    return _stated({**schema, "default": parameter.default})


def surface():
    return {
        "openapi": create_api(None).openapi(),
        "commands": {name: _parameters(command) for name, command in commands()},
        "settings": Settings.model_json_schema(),
    }


def _parameters(command):
    """An argument goes by its place, which is what a caller depends on."""
    arguments = [parameter for parameter in command.params if not is_option(parameter)]
    named = {f"argument {at}": argument for at, argument in enumerate(arguments, 1)}
    named |= {
        name: option
        for option in command.params
        if is_option(option)
        for name in option.opts + option.secondary_opts
    }
    return {
        "properties": {name: schema_of(parameter) for name, parameter in named.items()},
        "required": [name for name, parameter in named.items() if parameter.required],
    }


def _stated(schema):
    return {key: value for key, value in schema.items() if value is not None}
