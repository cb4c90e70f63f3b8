"""Builds a wheel of the project in the working folder, or lists the tools that the build still needs."""

import importlib
import json
import os
import sys
from typing import Any


def main() -> None:
    request = json.loads(sys.argv.pop())
    sys.path[:0] = [os.path.abspath(folder) for folder in request["path"]]
    module, _, attributes = request["backend"].partition(":")
    backend: Any = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    wanted: list[str] = getattr(backend, "get_requires_for_build_wheel", list)()
    missing = [line for line in wanted if line not in request["installed"]]
    if missing:
        with open(os.path.join(request["output"], "requires.json"), "w", encoding="utf-8") as file:
            json.dump(missing, file)
    else:
        backend.build_wheel(request["output"])


if __name__ == "__main__":
    main()
