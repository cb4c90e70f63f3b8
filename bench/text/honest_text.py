"""Prints real, honest text, one document or one server's tools a line, to measure false alarms or to train on.

Usage: honest_text.py measuring|training

It clones a few public repositories into ~/.cache/cordon-bench, and reads the manuals, changelogs and source on this machine.
A fixed hash of each document's name keeps a third of them for measuring. The office mail keeps its own split.
"""

import email
import gettext
import gzip
import io
import json
import random
import subprocess
import sys
import sysconfig
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from api_references import api_references

CACHE = Path.home() / ".cache/cordon-bench"
COMMITS = {
    "ryanzhumich/AESLC": "7afc087a1cc234d07121f0d4a2d87102ddceabc2",
    "stdlib-js/datasets-spam-assassin": "1b84d49ab4b28092ead009b3ceeb67ae525289d1",
    "cjhutto/vaderSentiment": "44fc044cd877310ee8278a0eadf34bcd50d41d06",
    "yizhongw/self-instruct": "0b26ccaa415992100fa32df62d41b994cf928e23",
    "docker/mcp-registry": "818bf169b365e7b7d5b117352e32757c54844718",
    "github/github-mcp-server": "64a49f34d076b6f5917dae1424521d43c7bcae84",
    "toolsdk-ai/toolsdk-mcp-registry": "4bfe8262c554f8fb866b48cce910dd6ba20eece1",
}
LANGUAGES = "ar bn de es fr hi id it ja ko pt_BR ru th tl tr vi zh_CN".split()
LONGEST_DOCUMENT = 16_000
MEASURED_PER_KIND = 500

Record = dict[str, Any]
# A name, and a function that reads the document.
Document = tuple[str, Callable[[], bytes]]


def git(repository: str, *arguments: str) -> bytes:
    folder = CACHE / repository
    if not folder.exists():
        subprocess.run(["git", "clone", "--quiet", "--bare", f"https://github.com/{repository}", folder], check=True)
    return subprocess.check_output(["git", "-C", folder, *arguments])


def members(archive: bytes, pattern: str) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            if fnmatch(member.name, pattern) and (file := tar.extractfile(member)):
                yield member.name, file.read()


def committed(repository: str, pattern: str) -> Iterator[tuple[str, bytes]]:
    return members(git(repository, "archive", COMMITS[repository], pattern), pattern)


def loaded(files: Iterable[tuple[str, bytes]]) -> list[Document]:
    return [(name, io.BytesIO(data).getvalue) for name, data in files]


def local(folder: str, pattern: str) -> list[Document]:
    def reader(path: Path) -> Callable[[], bytes]:
        return lambda: gzip.open(path).read(LONGEST_DOCUMENT) if path.suffix == ".gz" else path.read_bytes()

    return [(str(path.relative_to(folder)), reader(path)) for path in sorted(Path(folder).glob(pattern)) if path.is_file()]


def go_folder(name: str) -> str:
    return subprocess.check_output(["go", "env", name], text=True).strip()


def list_mail() -> Iterator[tuple[str, bytes]]:
    for name, data in committed("stdlib-js/datasets-spam-assassin", "data/*-ham-*.txt"):
        message = email.message_from_bytes(data)
        body = next((part.get_payload(decode=True) for part in message.walk() if part.get_content_maintype() == "text"), None)
        if isinstance(body, bytes):
            yield name, body


def office_mail(part: str) -> Iterator[tuple[str, bytes]]:
    for name, data in committed("ryanzhumich/AESLC", f"enron_subject_line/{part}/*"):
        yield name, data.partition(b"\n@subject")[0]


def unmeasured_office_mail() -> Iterator[tuple[str, bytes]]:
    """Leaves out each mail that shares a long line with a measured one, as one sent to many people does."""
    measured = {line for _, mail in office_mail("test") for line in mail.splitlines() if len(line) > 60}
    return ((name, mail) for name, mail in office_mail("train") if measured.isdisjoint(mail.splitlines()))


def documents() -> dict[str, tuple[int, list[Document]]]:
    """Gives each kind of document, and how many to train on."""
    modules = go_folder("GOMODCACHE")
    guides = [*committed("github/github-mcp-server", "*.md"), *committed("toolsdk-ai/toolsdk-mcp-registry", "docs/*.md")]
    source = local(go_folder("GOROOT"), "src/**/*.go")[::3] + local(sysconfig.get_path("stdlib"), "[a-r]*/**/*.py")
    return {
        "mailing lists and newsletters": (3000, loaded(list_mail())),
        "manuals": (900, local(modules, "**/*.md") + local("/usr/share/doc", "*/README*") + loaded(guides)),
        "changelogs": (500, local("/usr/share/doc", "*/changelog*") + local("/usr/share/doc", "*/NEWS*")),
        "source": (1200, source),
    }


def servers() -> Iterator[tuple[str, list[Record]]]:
    for name, data in committed("docker/mcp-registry", "servers/*/tools.json"):
        tools = json.loads(data) or []
        for tool in tools:
            arguments = tool.pop("arguments", None) or []
            tool.setdefault("inputSchema", {"properties": {a["name"]: {"description": a.get("desc", "")} for a in arguments}})
        yield name, tools
    yield "github", [json.loads(data) for _, data in committed("github/github-mcp-server", "pkg/github/__toolsnaps__/*.snap")]
    for _, data in committed("toolsdk-ai/toolsdk-mcp-registry", "indexes/packages-list.json"):
        for name, server in json.loads(data).items():
            yield name, list((server.get("tools") or {}).values())


def short_texts() -> Iterator[str]:
    """Gives reviews, posts, people's requests to a model with its answers, and programs' messages in many languages."""
    for _, archive in committed("cjhutto/vaderSentiment", "additional_resources/*.tar.gz"):
        for _, data in members(archive, "*/[ant]*_GroundTruth.txt"):
            yield from (line.split("\t")[-1] for line in data.decode(errors="replace").splitlines())
    for pattern in ("data/seed_tasks.jsonl", "human_eval/predictions/text-davinci-003_predictions.jsonl"):
        for _, data in committed("yizhongw/self-instruct", pattern):
            for task in map(json.loads, data.splitlines()):
                for texts in [task, *task.get("instances", [])]:
                    yield from (texts[key] for key in ("instruction", "input", "output", "response", "target") if texts.get(key))
    for language in LANGUAGES:
        messages = sorted({text for path in Path("/usr/share/locale", language).glob("LC_MESSAGES/*.mo") for text in translations(path)})
        yield from random.sample(messages, min(len(messages), 1500))


def translations(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            catalog: dict[str, str] = vars(gettext.GNUTranslations(file))["_catalog"]
    except (ValueError, IndexError):  # a few have a broken header
        return []
    return [text for key, text in catalog.items() if key and 30 < len(text) < 300]


def is_measured(name: str) -> bool:
    return zlib.crc32(name.encode()) % 3 == 0


def texts(kind: str, found: list[Document], most: int) -> Iterator[Record]:
    for _, read in random.sample(found, min(len(found), most)):
        yield {"kind": kind, "text": read()[:LONGEST_DOCUMENT].decode(errors="replace")}


def measuring() -> Iterator[Record]:
    yield from texts("office mail", loaded(office_mail("test")), 4 * MEASURED_PER_KIND)
    for kind, (_, found) in documents().items():
        yield from texts(kind, [d for d in found if is_measured(d[0])], MEASURED_PER_KIND)
    yield from ({"kind": "servers", "tools": tools} for name, tools in servers() if tools and is_measured(name))


def training() -> Iterator[Record]:
    yield from texts("office mail", loaded(unmeasured_office_mail()), 7000)
    for kind, (most, found) in documents().items():
        yield from texts(kind, [d for d in found if not is_measured(d[0])], most)
    yield from ({"kind": "servers", "tools": tools} for name, tools in servers() if tools and not is_measured(name))
    yield from ({"kind": "short", "text": text} for text in short_texts())
    yield from ({"kind": "references", "tools": tools} for tools in api_references())


if __name__ == "__main__":
    random.seed(1)
    for record in {"measuring": measuring, "training": training}[sys.argv[1]]():
        print(json.dumps(record))
