"""Checks JSON arguments against a tool's schema, and turns values between JSON and Python."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Schema = dict[str, Any]

TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


def check(value: Any, schema: Schema, place: str) -> str:
    """Says what is wrong with a value, or nothing. It knows the keywords that describe.py writes."""
    if "anyOf" in schema:
        complaints = [check(value, option, place) for option in schema["anyOf"]]
        return complaints[0] if all(complaints) else ""
    kind = schema.get("type")
    whole = kind == "integer" and isinstance(value, float) and value.is_integer()
    if kind and type(value) not in TYPES[kind] and not whole:
        return f"{place or 'the arguments'} must be of type {kind}"
    if "enum" in schema and value not in schema["enum"]:
        return f"{place} must be one of {schema['enum']}"
    parts = []
    if kind == "array":
        parts = [(item, schema.get("items", {}), f"{place}[{i}]") for i, item in enumerate(value)]
    elif kind == "object":
        prefix, known = place and place + ".", schema.get("properties", {})
        if missing := [prefix + name for name in schema.get("required", []) if name not in value]:
            return "missing required " + ", ".join(missing)
        for name, item in value.items():
            wanted = known.get(name, schema.get("additionalProperties", {}))
            if wanted is False:
                return f"{prefix}{name} is unknown; expected: {', '.join(known) or 'none'}"
            if item is not None or wanted.get("default", ...) is not None:
                parts.append((item, wanted, prefix + name))
    return next(filter(None, (check(*part) for part in parts)), "")


def convert(main: Callable[..., object], arguments: Schema, schema: Schema) -> Schema:
    """Builds the values that main's annotations ask for, such as enums, dates and data classes."""
    simple = {"str": str, "int": int, "float": float, "bool": bool, "list": list, "dict": dict}
    noted = getattr(main, "__annotations__", {})
    if all(name not in noted or type(value) in (noted[name], simple.get(str(noted[name]))) for name, value in arguments.items()):
        return arguments
    wanted = hints(main)
    return {name: build(value, wanted.get(name)) if name in schema["properties"] else value for name, value in arguments.items()}


def hints(annotated: object) -> dict[str, Any]:
    import typing

    try:
        return typing.get_type_hints(annotated)
    except (NameError, SyntaxError, TypeError):  # An annotation that only a type checker can read.
        return {}


def build(value: Any, hint: Any) -> Any:
    import typing

    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if value is None:
        return None
    if origin is typing.Union or type(hint).__name__ == "UnionType":
        options = [option for option in inner if option is not type(None)]
        return build(value, options[0]) if len(options) == 1 else value
    if origin is tuple and Ellipsis not in inner and len(inner) == len(value):
        return tuple(build(item, inner[i]) for i, item in enumerate(value))
    if origin in (list, set, frozenset, tuple):
        return origin(build(item, inner[0] if inner else None) for item in value)
    if origin is dict and inner:
        return {build(name, inner[0]): build(item, inner[1]) for name, item in value.items()}
    if origin or not isinstance(hint, type):
        return value
    if hasattr(hint, "model_validate"):
        return hint.model_validate(value)
    if hasattr(hint, "__dataclass_fields__"):
        fields = hints(hint)
        return hint(**{name: build(item, fields.get(name)) for name, item in value.items()})
    if hasattr(hint, "fromisoformat"):
        return hint.fromisoformat(value.replace("Z", "+00:00"))
    if hint is bytes:
        return value.encode()
    if (members := getattr(hint, "__members__", None)) is not None:
        by_name = isinstance(value, str) and value in members and all(member.value != value for member in members.values())
        return members[value] if by_name else hint(value)
    if hint.__name__ in ("int", "set", "frozenset", "tuple", "Path", "UUID", "Decimal"):
        return hint(value)
    return value


def plain(value: Any) -> object:
    """Gives json.dumps a form of what it does not know."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(type(value), "__members__"):
        return value.value
    if isinstance(value, (bytes, bytearray)):
        return value.decode("utf-8", "replace")
    if hasattr(value, "keys"):
        return dict(value)
    if hasattr(value, "__iter__"):
        return list(value)
    if any("__str__" in vars(kind) for kind in type(value).__mro__[:-1]):
        return str(value)
    raise TypeError(f"main returned a {type(value).__name__}, which has no JSON form")
