"""A run in the history: its page acts on its own hosts, and pruning it deletes only what it wrote."""

import gzip
import html
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import history
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.baseline import read_baseline
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.packing import for_comparison

from tests.support.controller import REPOSITORY
from tests.support.planned import plan_of
from tests.support.recorded import UNREACHABLE, callers, publish, registered, report_of, result

NOTICE = "This report is superseded."
DOWN = {"down": {"__clocksource_facts": UNREACHABLE}}
THIRD_RELEASE = REPOSITORY / "tests/fixtures/third_release/reports"


@pytest.fixture(autouse=True)
def _few_runs_and_no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(history, "KEPT_RUNS", 2)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def audit(dest, *names, inventory=()):
    fleet = {name: registered("xen", __clocksource_callers=callers(1)) for name in names}
    report = report_of(fleet | DOWN, dest)
    publish(report, dest, inventory)
    return Path(dest, "history", report.run)


def commands_in(directory):
    found = re.findall(r'<code class="words">(.*?)</code>', (directory / "report.html").read_text())
    return [shlex.split(html.unescape(re.sub("</?span>", "", command))) for command in found]


@pytest.mark.parametrize("name", ["clock-report", "it's my by-cause/report.json", "."])
def test_a_superseded_page_says_so_once_and_uses_its_own_files(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    dest = (tmp_path / name).resolve()
    first = audit(dest, "a", "b")
    (dest / "report.html").chmod(0o600)
    for later in "cd":
        audit(dest, later)

    command, __ = commands_in(first)
    assert Path(command[command.index("--limit") + 1].removeprefix("@")).read_text() == "a\nb\n"
    assert str((first / "report.json").relative_to(tmp_path)) in command[-1]
    page = first / "report.html"
    assert (page.read_text().count(NOTICE), page.stat().st_mode & 0o777) == (1, 0o600)
    assert NOTICE not in (dest / "report.html").read_text()


def test_a_page_that_release_2_wrote_is_superseded_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dest = tmp_path / "clock-report"
    (dest / "by-cause").mkdir(parents=True)
    (dest / "by-cause/faster_source_available-tsc.txt").write_text("db1\ndb3\n")
    (dest / "report.html").write_bytes(gzip.decompress((THIRD_RELEASE / "two_causes.html.gz").read_bytes()))
    shutil.copy(THIRD_RELEASE / "two_causes.json", dest / "report.json")
    audit(dest, "other")
    [kept] = dest.glob("history/*-audit-*")
    command, __ = commands_in(kept)
    assert Path(command[command.index("--limit") + 1].removeprefix("@")).read_text() == "db1\ndb3\n"
    assert NOTICE in (kept / "report.html").read_text()


def test_a_plans_copy_is_superseded_only_by_a_later_run(tmp_path):
    plan = plan_of({"a": registered("xen", clocksource_result=result(check_mode=True))})
    publish(plan, tmp_path)
    page = tmp_path / "history" / plan.run / "report.html"
    assert NOTICE not in page.read_text()
    audit(tmp_path, "a")
    assert NOTICE in page.read_text()


def test_pruning_follows_no_link_and_keeps_a_users_lists(tmp_path, monkeypatch):
    dest, archive = tmp_path / "reports", tmp_path / "archive"
    monkeypatch.setattr(history, "KEPT_RUNS", 9)
    linked, with_linked_lists, annotated, plain, __ = (audit(dest, "a") for __ in range(5))
    archive.mkdir()
    for path in (linked, with_linked_lists / "by-cause"):
        path.symlink_to(shutil.move(path, archive / path.name))
    (annotated / "by-cause/monday.txt").write_text("mine")
    os.utime(annotated / "by-cause/monday.txt", (0, 0))
    (annotated / "by-cause/faster_source_available-tsc-todo.txt").write_text("mine")
    archived = {path: path.read_bytes() for path in archive.rglob("*") if path.is_file()}

    monkeypatch.setattr(history, "KEPT_RUNS", 1)
    audit(dest, "a")
    assert {path: path.read_bytes() for path in archive.rglob("*") if path.is_file()} == archived
    assert (linked.is_symlink(), plain.exists(), (with_linked_lists / "report.json").exists()) == (True, False, False)
    assert [path.read_text() for path in annotated.rglob("*") if path.is_file()] == ["mine", "mine"]


def test_a_host_whose_last_audit_is_damaged_is_not_compared_and_the_others_are(tmp_path):
    damaged = audit(tmp_path, "a", "b") / "report.json"
    audit(tmp_path, "b", inventory="ab")
    damaged.write_text("{cut")
    own = (f"{tmp_path}/report.json", str(tmp_path), history.History(Invocation(str(tmp_path))))
    baseline, [warning] = read_baseline(*own, "abc", for_comparison)
    changes = report_of({name: registered("fast") for name in "abc"} | DOWN, baseline=baseline).changes
    assert [(change["host"], change["kind"]) for change in changes] == [("b", "fixed"), ("c", "new")]
    assert str(damaged) in warning
