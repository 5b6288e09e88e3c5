"""Adds a plugin to pytest. Naming it in PYTEST_PLUGINS would break a command that sets its own PYTHONPATH."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from . import records


def attach(module: ModuleType) -> None:
    get_config = module.get_config

    def get_config_with_plugin(*args: Any, **options: Any) -> Any:
        config = get_config(*args, **options)
        if records.outermost is None:
            from .pytest_plugin import Plugin

            config.pluginmanager.register(Plugin(config), "shipwheel")
        return config

    setattr(module, "get_config", get_config_with_plugin)
