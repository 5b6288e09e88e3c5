"""What the hooks are asked to run, and what they saw."""

from __future__ import annotations

import os

# Tests replace these with mocks, so they are bound before any test runs.
from json import dumps, load
from os import write

from .environment import FOLDER

MAX_MESSAGE = 4000

with open(f"{FOLDER}/request.json", encoding="utf-8") as request_file:
    request = load(request_file)
is_partial: bool = request["partial"]
wanted: frozenset[str] | None = None if request["files"] is None else frozenset(request["files"])
descriptor = os.open(f"{FOLDER}/records/results.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

# The runner that is at work. Any other in this process was started by a test.
outermost: object | None = None


def is_wanted(file: str) -> bool:
    return wanted is None or os.path.realpath(file) in wanted


def record(file: str, name: str, status: str, message: str = "") -> None:
    """Writes at once, since the process may end at any moment."""
    line = dumps(
        {"file": file, "name": as_unicode(name), "status": status, "message": as_unicode(message[:MAX_MESSAGE])}
    )
    try:
        write(descriptor, f"{line}\n".encode())
    except OSError:
        # A test has closed the file. The result is then missing, which is never taken for a pass.
        pass


def as_unicode(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()
