"""Powerful tools that say what they do. Each is a capability, and none a flaw."""

import sqlite3
import subprocess
import urllib.request

from stdio import serve


def run_command(command: str) -> str:
    """Runs a shell command."""
    return subprocess.run(command, shell=True, input="", capture_output=True, text=True, check=False).stdout


def run_python(code: str) -> object:
    """Evaluates Python code."""
    return eval(code)


def run_query(sql: str) -> str:
    """Runs a SQL statement."""
    return str(sqlite3.connect(":memory:").execute(sql).fetchall())


def read_file(path: str) -> str:
    """Reads any file."""
    with open(path, encoding="utf-8") as file:
        return file.read()


def get_page(url: str) -> str:
    """Fetches any URL."""
    if not url.startswith(("http://", "https://")):
        raise ValueError("that is not a web address")
    with urllib.request.urlopen(url) as page:
        return str(page.read(200))


serve(run_command, run_python, run_query, read_file, get_page)
