"""Python imports this at start-up. Any version may, so the syntax is that of all of them."""

import os
import sys

if sys.version_info >= (3, 7):
    import shipwheel_hooks

    shipwheel_hooks.install()

# This file hides the `sitecustomize` that the system or the project has, which must still run.
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
this_module = sys.modules.pop(__name__)
try:
    import sitecustomize  # noqa: F401
except ImportError as error:
    if "sitecustomize" not in str(error):
        raise
finally:
    sys.modules.setdefault(__name__, this_module)
