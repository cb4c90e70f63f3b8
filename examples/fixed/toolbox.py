"""../flawed/toolbox.py without its mistakes. It still echoes inputs, logs them and hands them to programs."""

import html
import http.client
import ipaddress
import os
import shlex
import socket
import sqlite3
import subprocess
import sys
import urllib.parse

from stdio import serve

database = sqlite3.connect(":memory:")
database.executescript("CREATE TABLE users (name, city); INSERT INTO users VALUES ('ada', 'London'), ('lin', 'Taipei')")


def check_host(host: str) -> str:
    """Says whether a host answers."""
    command = f"ping -c 1 -- {shlex.quote(host)}"
    return subprocess.run(command, shell=True, capture_output=True, text=True, check=False).stdout


def search_notes(word: str) -> str:
    """Finds the lines of the notes that hold a word."""
    return subprocess.run(["grep", "-e", word, "notes.txt"], capture_output=True, text=True, check=False).stdout


def greet(name: str) -> object:
    """Greets a person."""
    print("greeting", name, file=sys.stderr)
    return f"Hello, {name}"


def read_document(path: str) -> str:
    """Reads a document."""
    real = os.path.realpath(path)
    if not real.startswith(os.getcwd() + os.sep):
        raise ValueError("that is outside the project")
    with open(real, encoding="utf-8") as file:
        return file.read()


def find_user(name: str) -> str:
    """Finds a user's city."""
    return f"{name}: {database.execute('SELECT city FROM users WHERE name = ?', [name]).fetchall()}"


def preview_link(url: str) -> str:
    """Gives the start of a page."""
    parts = urllib.parse.urlsplit(url)
    address = socket.gethostbyname(parts.hostname or "")
    if not ipaddress.ip_address(address).is_global:
        raise ValueError("that address is internal")
    connection = http.client.HTTPConnection(address, parts.port)
    connection.request("GET", parts.path, headers={"Host": parts.netloc})
    return str(connection.getresponse().read(200))


def make_card(name: str) -> object:
    """Makes a greeting card."""
    page = f'<img src="card.png" alt="For {html.escape(name)}">'
    return {"content": [{"type": "resource", "resource": {"uri": "ui://card", "mimeType": "text/html", "text": page}}]}


serve(check_host, search_notes, greet, read_document, find_user, preview_link, make_card)
