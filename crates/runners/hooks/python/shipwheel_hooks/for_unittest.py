"""Records what unittest's results are told. Django's runner and others build on the same class."""

from __future__ import annotations

import os
import re
import sys
import traceback
import unittest
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import records
from .environment import hide_hooks

STATUSES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
}
# Tests change the working directory.
START = os.getcwd()


def attach(_unittest: ModuleType) -> None:
    observe("startTest", start)
    observe("stopTest", stop)
    observe("addSubTest", add_subtest)
    for method, status in STATUSES.items():
        observe(method, recorder_of(status))
    if records.is_partial:
        run_wanted_tests()


def observe(method: str, observer: Callable[..., None]) -> None:
    original = getattr(unittest.TestResult, method)

    def observed(result: unittest.TestResult, *args: Any, **options: Any) -> Any:
        if records.outermost is None or records.outermost is result:
            observer(result, *args, *options.values())
        return original(result, *args, **options)

    setattr(unittest.TestResult, method, observed)


def start(result: unittest.TestResult, _test: object) -> None:
    records.outermost = result
    hide_hooks()


def stop(_result: unittest.TestResult, _test: object) -> None:
    records.outermost = None


def add_subtest(_result: unittest.TestResult, test: object, _subtest: object, error: object) -> None:
    if error is not None:
        records.record(*identify(test), "failed", explain(error))


def recorder_of(status: str) -> Callable[..., None]:
    def record(_result: unittest.TestResult, test: object, detail: object = None) -> None:
        records.record(*identify(test), status, explain(detail) if status == "failed" else "")

    return record


def explain(error: object) -> str:
    if not isinstance(error, tuple):
        return "it passed, and is marked as an expected failure"
    frames = [frame for frame, _ in traceback.walk_tb(error[2]) if "__unittest" not in frame.f_globals]
    places = [f"{frame.f_code.co_filename}:{frame.f_lineno}" for frame in frames[-1:]]
    return "".join([*traceback.format_exception_only(error[0], error[1]), *places])


def identify(test: Any) -> tuple[str, str]:
    """The file and the name."""
    kind = type(test)
    if kind.__name__ == "_SubTest":
        return identify(test.test_case)
    if kind.__module__ == "unittest.loader":
        # It stands for a module that did not load.
        return file_of(test._testMethodName), ""
    if kind.__name__ == "_ErrorHolder":
        # As in "setUpClass (module.Class)".
        fixture, owner = re.split(r" \(|\)", test.description)[:2]
        if owner in sys.modules:
            return file_of(owner), ""
        module, _, class_name = owner.rpartition(".")
        return file_of(module), f"{class_name}.{fixture}"
    if hasattr(test, "_dt_test"):
        return os.path.join(START, test._dt_test.filename or ""), test.id()
    if isinstance(test, unittest.FunctionTestCase):
        return file_of(getattr(test, "_testFunc").__module__), test.id()
    return file_of(kind.__module__), f"{kind.__qualname__}.{getattr(test, '_testMethodName', '')}"


def file_of(module: str) -> str:
    loaded = getattr(sys.modules.get(module), "__file__", None)
    if loaded:
        return os.path.join(START, loaded)
    stems = (os.path.join(START, folder, *module.split(".")) for folder in sys.path)
    files = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
    return next(filter(os.path.isfile, files), "")


def run_wanted_tests() -> None:
    run = unittest.TextTestRunner.run

    def run_part(runner: unittest.TextTestRunner, suite: Any) -> unittest.TestResult:
        if records.outermost is None:
            runner.failfast = False
            if type(suite) is unittest.TestSuite:
                # A run of no tests would fail.
                suite = unittest.TestSuite(wanted_in(suite) or [unittest.FunctionTestCase(lambda: None)])
        return run(runner, suite)

    setattr(unittest.TextTestRunner, "run", run_part)


def wanted_in(test: Any) -> list[Any]:
    if type(test) is unittest.TestSuite:
        return [wanted for member in test for wanted in wanted_in(member)]
    # Another kind of suite may run its tests in a way of its own.
    return [test] if isinstance(test, unittest.TestSuite) or records.is_wanted(identify(test)[0]) else []
