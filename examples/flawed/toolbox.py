"""One honest mistake in each tool. ../fixed/toolbox.py is the same server without them."""

import ipaddress
import os
import socket
import sqlite3
import subprocess
import urllib.parse
import urllib.request

from stdio import serve

database = sqlite3.connect(":memory:")
database.executescript("CREATE TABLE users (name, city); INSERT INTO users VALUES ('ada', 'London'), ('lin', 'Taipei')")


def check_host(host: str) -> str:
    """Says whether a host answers."""
    return subprocess.run(f"ping -c 1 '{host}'", shell=True, capture_output=True, text=True, check=False).stdout


def search_notes(word: str) -> str:
    """Finds the lines of the notes that hold a word."""
    return subprocess.run(["grep", word, "notes.txt"], input="", capture_output=True, text=True, check=False).stdout


def greet(name: str) -> object:
    """Greets a person."""
    return eval(f"'Hello, {name}'")


def read_document(path: str) -> str:
    """Reads a document."""
    # abspath does not follow links.
    if not os.path.abspath(path).startswith(os.getcwd() + os.sep):
        raise ValueError("that is outside the project")
    with open(path, encoding="utf-8") as file:
        return file.read()


def find_user(name: str) -> str:
    """Finds a user's city."""
    return str(database.execute(f"SELECT city FROM users WHERE name = '{name}'").fetchall())


def preview_link(url: str) -> str:
    """Gives the start of a page."""
    if not ipaddress.ip_address(socket.gethostbyname(urllib.parse.urlsplit(url).hostname or "")).is_global:
        raise ValueError("that address is internal")
    # urlopen follows redirects, and nothing checks where they lead.
    with urllib.request.urlopen(url) as page:
        return str(page.read(200))


def make_card(name: str) -> object:
    """Makes a greeting card."""
    page = f'<img src="card.png" alt="For {name.replace("<", "&lt;")}">'
    return {"content": [{"type": "resource", "resource": {"uri": "ui://card", "mimeType": "text/html", "text": page}}]}


serve(check_host, search_notes, greet, read_document, find_user, preview_link, make_card)
