"""The variables that lead a process to the hooks."""

from __future__ import annotations

import os

PYTHON_FOLDER = os.path.dirname(os.path.dirname(__file__))
FOLDER = os.path.dirname(PYTHON_FOLDER)


def restore_shims() -> None:
    """A shim takes its folder off PATH to find the real program."""
    if "PATH" in os.environ:
        os.environ["PATH"] = os.environ["PATH"].replace(f"{FOLDER}/no-shims", f"{FOLDER}/shims")


def hide_hooks() -> None:
    """Gives tests the user's own environment, so that a runner which they start is left alone."""
    for name, ours, separator in (
        ("PATH", f"{FOLDER}/shims", ":"),
        ("PYTHONPATH", PYTHON_FOLDER, ":"),
        ("SHIPWHEEL_PYTHON_HOOKS", PYTHON_FOLDER, ":"),
        ("NODE_OPTIONS", f'--require "{FOLDER}/node/preload.cjs"', " "),
    ):
        value = os.environ.get(name, "")
        if value == ours:
            del os.environ[name]
        elif ours in value:
            os.environ[name] = value.replace(ours + separator, "").replace(separator + ours, "")
