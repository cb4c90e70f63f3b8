"""One authored tool: loading its code, calling it, and putting the outcome into words."""

from __future__ import annotations

import json
import sys
import threading
from types import CoroutineType, ModuleType

import cordon
from cordon_values import check, convert, plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Message = dict[str, Any]

MAX_ERROR = 4000
MAX_FRAMES = 20

per_thread = threading.local()


def text(words: str) -> list[Message]:
    return [{"type": "text", "text": words}]


def failure(words: str, **details: str) -> Message:
    result = {"content": text(words), "isError": True}
    return {**result, "structuredContent": details} if details else result


def finish(coroutine: CoroutineType[Any, Any, object], needs_loop: bool) -> object:
    """Runs a coroutine on this thread's loop, which lasts, so that a tool may keep a connection."""
    try:
        while not needs_loop:
            coroutine.send(None)
    except StopIteration as end:
        return end.value
    if not hasattr(per_thread, "loop"):
        import asyncio

        per_thread.loop = asyncio.new_event_loop()
    return per_thread.loop.run_until_complete(coroutine)


def explain(error: BaseException) -> str:
    """Names an exception, without the paths of the runner and of the host's Python."""
    words = f"{type(error).__name__}: {error}".removesuffix(": ")[:MAX_ERROR]
    for folder in sorted(filter(None, sys.path), key=len, reverse=True):
        words = words.replace(folder + "/", "")
    if isinstance(error, ModuleNotFoundError):
        words += " (beyond the standard library, a package must be approved: see cordon_request_package)"
    return words


class Tool:
    def __init__(self, name: str, tool: Message, manifest: Message) -> None:
        self.file = name + ".py"
        self.code: str = tool["code"]
        self.definition: Message = tool["definition"]
        self.draft: bool = manifest["draft"]
        self.max_result: int = manifest["max_result"]
        # Importing asyncio doubles a cold call, and code that never names it has nothing to wait for.
        self.needs_loop: bool = "asyncio" in self.code or manifest["packages"]
        self.loading = threading.Lock()
        self.main: Callable[..., object] | None = None

    def load(self) -> Callable[..., object]:
        with self.loading:
            if self.main is None:
                module = ModuleType("tool_" + self.file.removesuffix(".py"))
                vars(module).update(http=cordon.http, secrets=cordon.secrets)
                sys.modules[module.__name__] = module
                exec(compile(self.code, self.file, "exec", dont_inherit=True), vars(module))
                self.main = module.main
            return self.main

    def call(self, arguments: Message) -> Message:
        schema = self.definition["inputSchema"]
        if complaint := check(arguments, schema, ""):
            return failure(f"Invalid arguments: {complaint}"[:MAX_ERROR])
        try:
            main = self.load()
            value = main(**convert(main, arguments, schema))
            return self.answer(finish(value, self.needs_loop) if isinstance(value, CoroutineType) else value)
        except BaseException as error:  # A call of sys.exit ends the call, not the server.
            traceback = self.traceback(error)
            if self.draft:
                return failure(explain(error), traceback=traceback)
            print(traceback, file=sys.stderr)
            return failure(explain(error))

    def answer(self, value: object) -> Message:
        encoded = json.dumps(value, ensure_ascii=False, default=plain)
        if (size := len(encoded.encode("utf-8", "replace"))) > self.max_result:
            return failure(f"The result is too large: {size} bytes, past the output limit of {self.max_result}")
        value = json.loads(encoded, parse_constant=lambda _: None)  # JSON has no NaN.
        if self.draft:
            return {"content": [], "structuredContent": {"result": value}}
        return {
            "content": text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)),
            "structuredContent": value if isinstance(value, dict) else {"result": value},
        }

    def traceback(self, error: BaseException, causes: int = 3) -> str:
        """Writes a traceback of the author's own lines."""
        lines, frames = self.code.split("\n"), []
        step = error.__traceback__
        while step:
            code, line = step.tb_frame.f_code, step.tb_lineno
            if code.co_filename == self.file and line and line <= len(lines):
                frames.append(f'  File "{self.file}", line {line}, in {code.co_name}\n    {lines[line - 1].strip()[:300]}\n')
            step = step.tb_next
        words = "Traceback (most recent call last):\n" + "".join(frames[-MAX_FRAMES:]) + explain(error)
        cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        if cause and causes and "\n  File " in (before := self.traceback(cause, causes - 1)):
            return f"{before}\n\nThat led to:\n\n{words}"
        return words
