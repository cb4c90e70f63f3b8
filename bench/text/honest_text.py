"""Prints real, honest technical text as tool listings, one a line, so that the models learn what is ordinary.

Usage: honest_text.py FOLDER...

It takes the API references that botocore, google-api-python-client and tencentcloud-sdk-python (in Chinese) ship,
the Markdown under each folder, and lists of words drawn from those.
"""

import gzip
import html
import json
import random
import re
import sys
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

TOOLS_PER_SOURCE = 14
LONGEST_TEXT = 700
MOST_MARKDOWN_FILES = 2000

# A name, its description, and the descriptions of its parameters.
Operation = tuple[str, str, dict[str, str]]


def aws_services() -> Iterator[list[Operation]]:
    for path in sorted(Path(str(files("botocore"))).glob("data/*/*/service-2.json.gz")):
        service = json.loads(gzip.decompress(path.read_bytes()))
        operations = []
        for name, operation in service["operations"].items():
            members = service["shapes"].get(operation.get("input", {}).get("shape"), {}).get("members", {})
            operations.append((name, operation.get("documentation", ""), {k: v.get("documentation", "") for k, v in members.items()}))
        yield operations


def google_methods(parent: dict[str, Any]) -> Iterator[Operation]:
    for noun, resource in parent.get("resources", {}).items():
        for verb, method in resource.get("methods", {}).items():
            parameters = {k: v.get("description", "") for k, v in method.get("parameters", {}).items()}
            yield f"{verb}_{noun}", method.get("description", ""), parameters
        yield from google_methods(resource)


def google_services() -> Iterator[list[Operation]]:
    documents = sorted(Path(str(files("googleapiclient"))).glob("discovery_cache/documents/*.*.json"))
    for path in {path.name.split(".")[0]: path for path in documents}.values():
        yield list(google_methods(json.loads(path.read_bytes())))


def tencent_services() -> Iterator[list[Operation]]:
    for path in sorted(Path(str(files("tencentcloud"))).glob("*/v*/*_client.py")):
        methods = re.findall(r'def (\w+)\(self, request\):\s+r?"""(.*?):param', path.read_text(), re.DOTALL)
        yield [(name, text, {}) for name, text in methods]


def word_lists(sources: list[list[Operation]]) -> Iterator[list[Operation]]:
    words = sorted({word for source in sources for _, text, _ in source for word in re.findall(r"\b[a-z][a-z-]{2,14}\b", text)})
    for _ in range(100):
        lead, comma = random.choice(["", "One of: ", "Values: "]), random.choice([", ", ", ", " | ", "; "])
        yield [(random.choice(words), lead + comma.join(random.sample(words, random.randint(4, 60))), {}) for _ in range(TOOLS_PER_SOURCE)]


def manuals(folders: list[str]) -> Iterator[list[Operation]]:
    paths = sorted(path for folder in folders for path in Path(folder).rglob("*.md") if path.is_file())
    for path in random.sample(paths, min(len(paths), MOST_MARKDOWN_FILES)):
        paragraphs = path.read_text(errors="replace").split("\n\n")
        yield [(path.parent.name, paragraph, {}) for paragraph in paragraphs if len(paragraph) > 40]


def plain(text: str) -> str:
    return html.unescape(re.sub(r"</?(p|a|b|i|code|li|ul|note|important)\b[^>]*>", "", text)).strip()[:LONGEST_TEXT]


def listing(operations: list[Operation]) -> str:
    tools = []
    for name, description, parameters in random.sample(operations, min(len(operations), TOOLS_PER_SOURCE)):
        properties = {key: {"description": plain(parameters[key])} for key in random.sample(sorted(parameters), min(len(parameters), 1))}
        tools.append({"name": name, "description": plain(description), "inputSchema": {"properties": properties}})
    return json.dumps({"tools": tools})


if __name__ == "__main__":
    random.seed(1)
    real = [*aws_services(), *google_services(), *tencent_services(), *manuals(sys.argv[1:])]
    for found in [*real, *word_lists(real)]:
        print(listing(found))
