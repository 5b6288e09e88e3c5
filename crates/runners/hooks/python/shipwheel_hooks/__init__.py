"""Attaches to a test runner when it is imported. Every Python process loads this, so it imports next to nothing."""

from __future__ import annotations

import sys

from . import environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# The module of ours that attaches to each of theirs.
HOOKS = {"_pytest.config": "for_pytest", "unittest": "for_unittest", "tox": "for_tox"}


class Finder:
    """Leaves the finding to the other finders, and runs our hook once the module has loaded."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in HOOKS:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        # Other kinds of loader are shared between modules.
        if spec is None or spec.loader is None or getattr(spec.loader, "name", None) != name:
            return spec
        load = spec.loader.exec_module

        def load_and_attach(module: ModuleType) -> None:
            load(module)
            __import__(f"{__name__}.{HOOKS[name]}", fromlist=["attach"]).attach(module)

        setattr(spec.loader, "exec_module", load_and_attach)
        return spec


def install() -> None:
    environment.restore_shims()
    sys.meta_path.insert(0, Finder())
