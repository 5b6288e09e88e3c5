"""Records pytest's reports."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

from . import records
from .environment import hide_hooks


class Plugin:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.has_failure = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        outcome = yield
        error = outcome.excinfo and outcome.excinfo[1]
        if type(error).__name__ == "ConftestImportFailure":
            records.record(str(error.path), "", "failed", str(error))

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self) -> None:
        records.outermost = self
        if records.is_partial:
            self.config.option.maxfail = 0
            self.config.option.continue_on_collection_errors = True

    def pytest_unconfigure(self) -> None:
        records.outermost = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        # xdist's controller runs no tests, and its workers need the hooks.
        if not self.config.pluginmanager.has_plugin("dsession"):
            hide_hooks()

    # Older versions name the argument otherwise. They import every file, and then leave out the same tests.
    if hasattr(pytest, "version_tuple"):

        def pytest_ignore_collect(self, collection_path: os.PathLike[str]) -> bool | None:
            path = os.fspath(collection_path)
            is_needed = records.is_wanted(path) or os.path.isdir(path) or path.endswith("__init__.py")
            return None if is_needed else True

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if records.wanted is not None:
            items[:] = [item for item in items if records.is_wanted(self.file_of(item.nodeid))]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.record(report, report.outcome)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # A subtest that passes says nothing of the rest of its test.
        is_the_test = report.when == "call" and not hasattr(report, "context")
        if report.failed or (report.skipped and not hasattr(report, "context")):
            self.record(report, report.outcome)
        elif report.passed and is_the_test:
            self.record(report, "skipped" if hasattr(report, "wasxfail") else "passed")

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # Part of a suite may be no test at all, or cover too little.
        if records.wanted is not None and not self.has_failure and session.exitstatus in (1, 5):
            session.exitstatus = 0

    def record(self, report: pytest.CollectReport | pytest.TestReport, status: str) -> None:
        self.has_failure |= report.failed
        # xdist's controller gets each report too.
        if not hasattr(self.config, "workerinput"):
            name = report.nodeid.partition("::")[2]
            records.record(self.file_of(report.nodeid), name, status, explain(report) if report.failed else "")

    def file_of(self, nodeid: str) -> str:
        root = getattr(self.config, "rootpath", None) or getattr(self.config, "rootdir")
        # A test may have replaced `os.path.join` with a mock that is still in place.
        return f"{root}/{nodeid.partition('::')[0]}"


def explain(report: pytest.CollectReport | pytest.TestReport) -> str:
    """The error and its place. The source that pytest prints before them can be long."""
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        return f"{crash.message}\n{crash.path}:{crash.lineno}"
    text = str(report.longrepr)
    return "\n".join(line[1:].strip() for line in text.splitlines() if line.startswith("E ")) or text
