"""Serves authored tools over MCP on stdio. The cell is the boundary: nothing here guards anything.

Every import delays a cold call, so those that few calls need are made where they are used.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from queue import SimpleQueue

HERE = os.path.dirname(__file__)
sys.path.append(HERE)

import cordon  # noqa: E402
from cordon_tool import Tool, failure  # noqa: E402

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Message = dict[str, Any]

PACKAGES = "/srv/app/.venv/lib/python{}.{}{}/site-packages"
MAX_CALLS = 32
REVISION = "2025-11-25"


class Server:
    """Reads requests on the main thread, and runs each call on a worker."""

    def __init__(self, manifest: Message) -> None:
        self.tools = {name: Tool(name, tool, manifest) for name, tool in (manifest["tools"] or {}).items()}
        # What a tool prints, or a program that it starts, must not end up among the frames.
        self.input = os.fdopen(os.dup(0), "rb")
        self.output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.writing = threading.Lock()
        self.state = threading.Lock()
        # The last worker to finish takes the next call, so calls in a row share a thread and a loop.
        self.idle: list[SimpleQueue[Message]] = []
        self.running: dict[str, int] = {}
        self.workers = 0

    def send(self, request: Message, **fields: object) -> None:
        frame = json.dumps({"jsonrpc": "2.0", "id": request["id"], **fields}, ensure_ascii=False)
        with self.writing:
            self.output.write(frame.encode("utf-8", "replace") + b"\n")
            self.output.flush()

    def serve(self) -> None:
        for line in self.input:
            request = json.loads(line)
            method, params = request.get("method"), request.get("params") or {}
            if method == "notifications/cancelled":
                self.interrupt(repr(params.get("requestId")))
            elif method is None or "id" not in request:
                continue
            elif method == "tools/call" and params.get("name") in self.tools:
                self.dispatch(request)
            elif method == "tools/call":
                self.send(request, error={"code": -32602, "message": "Unknown tool"})
            elif method == "tools/list":
                self.send(request, result={"tools": [tool.definition for tool in self.tools.values()]})
            elif method == "initialize":
                about = {"name": "workshop", "version": "1"}
                self.send(request, result={"protocolVersion": REVISION, "capabilities": {"tools": {}}, "serverInfo": about})
            elif method == "ping":
                self.send(request, result={})
            else:
                self.send(request, error={"code": -32601, "message": "Method not found"})

    def dispatch(self, request: Message) -> None:
        with self.state:
            if not self.idle and self.workers < MAX_CALLS:
                self.workers += 1
                self.idle.append(SimpleQueue())
                threading.Thread(target=self.work, args=(self.idle[-1],), daemon=True).start()
            inbox = self.idle.pop() if self.idle else None
        if inbox is None:
            self.send(request, result=failure(f"{MAX_CALLS} calls are running already; try again later"))
        else:
            inbox.put(request)

    def work(self, inbox: SimpleQueue[Message]) -> None:
        try:
            while True:
                request = inbox.get()
                key, params = repr(request["id"]), request["params"]
                self.running[key] = threading.get_ident()
                result = self.tools[params["name"]].call(params.get("arguments") or {})
                with self.state:
                    if self.running.pop(key, None) is None:
                        return  # It was interrupted, and the exception may be still to come.
                    self.idle.append(inbox)
                self.send(request, result=result)
        finally:
            with self.state:
                self.workers -= 1

    def interrupt(self, key: str) -> None:
        """Ends a call that was cancelled or ran out of time, which would otherwise loop on unseen."""
        import ctypes

        with self.state:
            if thread := self.running.pop(key, None):
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(SystemExit))


def main() -> None:
    with open(os.path.join(HERE, "manifest.json"), "rb") as file:
        manifest = json.load(file)
    cordon.secrets._load(manifest["secrets"] or [])
    packages = PACKAGES.format(*sys.version_info[:2], "t" * ("t" in sys.abiflags))
    manifest["packages"] = os.path.isdir(packages)
    if manifest["packages"]:
        import site

        site.addsitedir(packages)
    Server(manifest).serve()
    os._exit(0)  # Threads that a tool started must not keep the cell up.


if __name__ == "__main__":
    main()
