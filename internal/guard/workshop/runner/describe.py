"""Reads a tool's code on stdin and prints its description and schema. It parses the code and runs none.

A tool can so be saved before its packages are approved, and cannot choose its schema as it runs.
"""

from __future__ import annotations

import ast
import json
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Schema = dict[str, Any]

SCALARS = {"str": "string", "bytes": "string", "Path": "string", "int": "integer", "float": "number", "bool": "boolean"}
FORMATS = {"datetime": "date-time", "date": "date", "time": "time", "UUID": "uuid"}
ARRAYS = {"list", "set", "frozenset", "tuple", "sequence", "iterable"}
SECTION = re.compile(r"(Args|Arguments|Parameters|Params|Returns?|Raises|Yields|Examples?|Notes?):?")
ENTRY = re.compile(r"(?::param\s+(?:\S+\s+)?|[-*]\s+)?\*{0,2}(\w+)\s*(?:\(.*?\))?\s*(?::|\s-\s|$)\s*(.*)")


class UnfitError(Exception):
    """Why the code is no tool."""


def literal(node: ast.expr | None) -> Any:
    """Gives the JSON value of a constant expression, or Ellipsis."""
    try:
        return json.loads(json.dumps(ast.literal_eval(node), allow_nan=False)) if node else ...
    except (ValueError, TypeError):
        return ...


def name_of(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def type_of(value: object) -> Schema:
    kind = SCALARS.get(type(value).__name__)
    return {"type": kind} if kind else {}


def choice(values: list[Any]) -> Schema:
    if not values or ... in values:
        return {}
    return {**(type_of(values[0]) if len({type(value) for value in values}) == 1 else {}), "enum": values}


def member(line: ast.Assign, lower: bool) -> Any:
    """Gives what a caller sends for a member of an enum: its value, or its name where auto() chooses that."""
    if isinstance(line.value, ast.Call) and name_of(line.value.func) == "auto":
        name = name_of(line.targets[0])
        return name.lower() if lower else name
    return literal(line.value)


def either(options: list[Schema]) -> Schema:
    flat = [inner for option in options for inner in option.get("anyOf", [option])]
    return {"anyOf": flat} if all(flat) else {}


class Types:
    """Turns annotations into schemas, with the classes and aliases of the same file. Others allow any value."""

    def __init__(self, module: ast.Module) -> None:
        self.known: dict[str, ast.ClassDef | ast.expr] = {}
        for node in module.body:
            if isinstance(node, ast.ClassDef):
                self.known[node.name] = node
            elif isinstance(node, ast.Assign):
                self.known[name_of(node.targets[0])] = node.value

    def schema(self, node: ast.expr | None) -> Schema:
        if node is None:
            return {}
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            try:
                return self.schema(ast.parse(node.value, mode="eval").body)
            except SyntaxError:
                return {"description": node.value}
        if isinstance(node, ast.Constant):
            return {"type": "null"} if node.value is None else {}
        if isinstance(node, ast.BinOp):
            return either([self.schema(node.left), self.schema(node.right)])
        if isinstance(node, ast.Subscript):
            return self.generic(name_of(node.value), node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice])
        name = name_of(node)
        if name and name in self.known:
            # Taken out meanwhile, so that a type that contains itself ends.
            known = self.known.pop(name)
            schema = self.of_class(known) if isinstance(known, ast.ClassDef) else self.schema(known)
            self.known[name] = known
            return schema
        if name in FORMATS:
            return {"type": "string", "format": FORMATS[name]}
        return {"type": SCALARS[name]} if name in SCALARS else self.generic(name, [])

    def generic(self, name: str, inner: list[ast.expr]) -> Schema:
        if name == "Literal":
            return choice([literal(node) for node in inner])
        if name == "Annotated" and inner:
            notes = [literal(node) for node in inner[1:]]
            notes += [literal(word.value) for node in inner[1:] for word in getattr(node, "keywords", []) if word.arg == "description"]
            note = next((note for note in notes if isinstance(note, str)), "")
            return {**self.schema(inner[0]), **({"description": note} if note else {})}
        parts = [self.schema(node) for node in inner if not (isinstance(node, ast.Constant) and node.value is ...)]
        if name.lower() in ARRAYS:
            return {"type": "array", "items": parts[0] if parts and parts.count(parts[0]) == len(parts) else {}}
        if name.lower() in ("dict", "mapping"):
            return {"type": "object", **({"additionalProperties": parts[-1]} if parts and parts[-1] else {})}
        if name in ("Optional", "Union") and parts:
            return either(parts + [{"type": "null"}] * (name == "Optional"))
        return parts[0] if name in ("Required", "NotRequired") and parts else {}

    def of_class(self, node: ast.ClassDef) -> Schema:
        if any(name_of(base).endswith("Enum") for base in node.bases):
            lower = any(name_of(base) == "StrEnum" for base in node.bases)
            return choice([member(line, lower) for line in node.body if isinstance(line, ast.Assign)])
        fields = [line for line in node.body if isinstance(line, ast.AnnAssign)]
        schema = self.record([(name_of(field.target), field.annotation, field.value) for field in fields])
        if any(word.arg == "total" and literal(word.value) is False for word in node.keywords):
            schema.pop("required", None)
        return schema if fields else {}

    def record(self, fields: list[tuple[str, ast.expr | None, ast.expr | None]]) -> Schema:
        properties, required = {}, []
        for name, annotation, default in fields:
            value = literal(default)
            # A default of 1 does not say that 1.5 is wrong.
            properties[name] = self.schema(annotation) if annotation else type_of(1.0 if type(value) is int else value)
            if value is not ...:
                properties[name]["default"] = value
            if default is None and name_of(getattr(annotation, "value", None) or ast.Name("")) != "NotRequired":
                required.append(name)
        return {"type": "object", "properties": properties, **({"required": required} if required else {})}


def read_docstring(docstring: str, names: set[str]) -> tuple[str, dict[str, str]]:
    """Splits a docstring in the Google, Sphinx or NumPy style into its prose and its notes on arguments."""
    prose: list[str] = []
    notes: dict[str, str] = {}
    in_arguments = underlined = False
    current, depth = "", 0
    for line in docstring.splitlines():
        words, indent = line.strip(), len(line) - len(line.lstrip())
        entry = ENTRY.fullmatch(words)
        if SECTION.fullmatch(words):
            in_arguments, current = words.startswith(("Arg", "Param")), ""
            prose += [] if in_arguments else [line]
        elif in_arguments and words and not words.strip("-"):
            underlined = True
        elif current and words and indent > depth:
            notes[current] = f"{notes[current]} {words}".strip()
        elif entry and entry[1] in names and (in_arguments or words.startswith(":param")):
            current, depth = entry[1], indent
            notes[current] = "" if underlined else entry[2]
        elif not words.startswith((":type ", ":rtype:")):
            current = ""
            prose.append(line)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(prose)).strip(), notes


def describe(code: str) -> Schema:
    compile(code, "tool.py", "exec", dont_inherit=True)  # Some mistakes show only after parsing.
    module = ast.parse(code)
    found = [node for node in module.body if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name == "main"]
    if not found:
        raise UnfitError("the code has no function named main: define `def main(...)` or `async def main(...)` at the top level")
    main = found[-1]
    signature = main.args
    if signature.posonlyargs:
        raise UnfitError("main gets its arguments by name: take the / out of its signature")
    defaults = [None] * (len(signature.args) - len(signature.defaults)) + [*signature.defaults, *signature.kw_defaults]
    parameters = signature.args + signature.kwonlyargs
    schema = Types(module).record([(arg.arg, arg.annotation, defaults[i]) for i, arg in enumerate(parameters)])
    if not signature.kwarg:
        schema["additionalProperties"] = False
    prose, notes = read_docstring(ast.get_docstring(main) or ast.get_docstring(module) or "", set(schema["properties"]))
    for name, note in notes.items():
        if note:
            schema["properties"][name]["description"] = note
    return {"description": prose, "schema": schema}


def main() -> None:
    try:
        answer = describe(sys.stdin.buffer.read().decode())
    except SyntaxError as error:
        answer = {"error": f"{type(error).__name__} in line {error.lineno}: {error.msg}\n    {(error.text or '').strip()[:300]}".strip()}
    except (UnfitError, ValueError) as error:
        answer = {"error": str(error)}
    except (RecursionError, MemoryError):
        answer = {"error": "the code is nested too deeply"}
    sys.stdout.buffer.write(json.dumps(answer, ensure_ascii=False).encode("utf-8", "replace"))


if __name__ == "__main__":
    main()
