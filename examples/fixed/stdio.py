"""Just enough MCP for the examples. Each folder has a copy, because a cell sees only its target."""

import inspect
import json
import sys
from collections.abc import Callable
from typing import Any

# A tool takes strings, has a docstring, and gives text or a whole result.
Tool = Callable[..., object]


def describe(tool: Tool) -> dict[str, object]:
    names = list(inspect.signature(tool).parameters)
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    return {"name": tool.__name__, "description": tool.__doc__, "inputSchema": schema}


def call(tools: tuple[Tool, ...], params: dict[str, Any]) -> object:
    try:
        result = next(t for t in tools if t.__name__ == params["name"])(**params.get("arguments", {}))
    except Exception as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    return result if isinstance(result, dict) else {"content": [{"type": "text", "text": str(result)}]}


def serve(*tools: Tool) -> None:
    info = {"name": "example", "version": "1.0.0"}
    methods: dict[str, Callable[[Any], object]] = {
        "initialize": lambda _: {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info},
        "tools/list": lambda _: {"tools": [describe(tool) for tool in tools]},
        "tools/call": lambda params: call(tools, params),
    }
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        answer: dict[str, object] = {"error": {"code": -32601, "message": "unknown method"}}
        if request["method"] in methods:
            answer = {"result": methods[request["method"]](request.get("params"))}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
