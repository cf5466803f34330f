"""Checks dashboards against the types of Grafana's Foundation SDK, which are generated from Grafana's schema.

The SDK decodes anything and drops what it does not know, so this checks the types of what it
decoded, and that encoding it again loses nothing.
"""

import enum
import json
import sys
import types
import typing
from collections.abc import Iterator
from pathlib import Path

from grafana_foundation_sdk.cog import plugins, runtime
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard, units

UNITS = {value for name, value in vars(units).items() if name[0].isupper()}


def fits(value: object, hint: object) -> bool:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, argument) for argument in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin is list:
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    if isinstance(hint, enum.EnumType):
        return value in typing.cast("list[object]", list(hint))
    expected = origin or hint
    return isinstance(expected, type) and isinstance(value, (int, float) if expected is float else expected)


def type_faults(value: object, path: str) -> Iterator[str]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from type_faults(item, f"{path}[{index}]")
    elif hasattr(value, "to_json"):
        if isinstance(value, runtime.UnknownDataquery):
            yield f"{path}: a query for an unknown data source"
        if isinstance(value, dashboard.Panel) and runtime.panelcfg_config(value.type_val) is None:
            yield f"{path}: no panel is of the type {value.type_val}"
        if isinstance(value, dashboard.Panel) and value.transformations:
            # The SDK leaves these undecoded.
            raw = typing.cast("list[dict[str, object]]", value.transformations)
            value.transformations = [dashboard.DataTransformerConfig.from_json(item) for item in raw]
        if isinstance(value, dashboard.FieldConfig) and value.unit not in UNITS:
            yield f"{path}: no unit is named {value.unit}"
        for name, hint in typing.get_type_hints(type(value)).items():
            field = getattr(value, name)
            if not fits(field, hint):
                yield f"{path}.{name}: {field!r} is no {hint}"
            yield from type_faults(field, f"{path}.{name}")


def losses(ours: object, theirs: object, path: str) -> Iterator[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key, value in ours.items():
            yield from losses(value, theirs.get(key), f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(theirs, list):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from losses(*pair, f"{path}[{index}]")
    elif ours != theirs:
        yield f"{path}: not in Grafana's schema"


def faults(file: Path) -> Iterator[str]:
    ours = json.loads(file.read_text())
    decoded = dashboard.Dashboard.from_json(ours)
    yield from type_faults(decoded, file.name)
    yield from losses(ours, json.loads(JSONEncoder().encode(decoded)), file.name)


if __name__ == "__main__":
    plugins.register_default_plugins()
    sys.exit("\n".join(fault for name in sys.argv[1:] for fault in faults(Path(name))) or 0)
