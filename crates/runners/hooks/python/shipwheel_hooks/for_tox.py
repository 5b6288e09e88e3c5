"""tox gives its commands only the variables that it knows."""

from __future__ import annotations

import subprocess
from types import ModuleType
from typing import Any

from .environment import PYTHON_FOLDER


def attach(_tox: ModuleType) -> None:
    start = subprocess.Popen.__init__

    def start_with_hooks(self: subprocess.Popen[Any], *args: Any, **options: Any) -> None:
        env = options.get("env")
        if env is not None and PYTHON_FOLDER not in env.get("PYTHONPATH", ""):
            options["env"] = {**env, "PYTHONPATH": ":".join(filter(None, [PYTHON_FOLDER, env.get("PYTHONPATH")]))}
        start(self, *args, **options)

    setattr(subprocess.Popen, "__init__", start_with_hooks)
