"""No run loses an earlier report, and none keeps a password that an earlier release wrote."""

import json
import os
import shutil
import stat
from dataclasses import replace

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import files, history, json_file
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.baseline import read_baseline
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.history import History
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.packing import for_comparison
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout.plan_file import load_plan

from tests.support.controller import REPOSITORY
from tests.support.planned import plan_of, planned_fleet
from tests.support.recorded import publish, registered, report_of, result

OLDER = REPOSITORY / "tests/fixtures/second_release/reports"
THIRD_RELEASE = REPOSITORY / "tests/fixtures/third_release/reports"


@pytest.fixture(autouse=True)
def _few_runs_and_no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(history, "KEPT_RUNS", 3)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def audit(dest, inventory=(), **kinds):
    report = report_of({name: registered(kind) for name, kind in kinds.items()})
    publish(report, dest, inventory)
    return report.run


def plan(dest, name="a"):
    report = plan_of({name: registered("xen", clocksource_result=result(check_mode=True))})
    publish(report, dest, ["a", "b"])
    return report.run


def kept(dest):
    return {path.parent.name for path in dest.glob("history/*/report.json")}


def contents(directory):
    paths = (path for path in (*directory.glob("*"), *directory.glob("by-cause/*")) if path.is_file())
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def read_own(dest, asked=()):
    return read_baseline(f"{dest}/report.json", str(dest), History(Invocation(str(dest))), asked, for_comparison)


def baseline(dest, asked=()):
    found, __ = read_own(dest, asked)
    return found and {host.name: host.current for host in found.hosts}


@pytest.mark.parametrize("has_links", [True, False])
def test_a_replaced_report_is_kept_under_the_same_names(tmp_path, monkeypatch, has_links):
    def refuse(*paths):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    first, before = audit(tmp_path, a="xen"), contents(tmp_path)
    audit(tmp_path, a="fast")
    after = contents(tmp_path / "history" / first)
    assert (kept(tmp_path), after.keys()) == ({first}, before.keys())
    assert [str(name) for name in before if before[name] != after[name]] == ["report.html"]  # it is now superseded


def test_the_last_runs_stay_and_every_plan_and_a_users_file(tmp_path):
    planned = plan(tmp_path)
    runs = [audit(tmp_path, a="xen") for __ in range(2)]
    (tmp_path / "history" / runs[0] / "notes.txt").write_text("mine")
    runs += [audit(tmp_path, a="xen") for __ in range(4)]
    assert kept(tmp_path) == {planned, *runs[-4:-1]}
    assert [path.name for path in (tmp_path / "history" / runs[0]).iterdir()] == ["notes.txt"]
    assert not (tmp_path / "history" / runs[1]).exists()


def test_an_edit_in_place_does_not_reach_the_kept_plan_and_its_mode_is_the_originals(tmp_path):
    audit(tmp_path, a="xen")
    (tmp_path / "report.json").chmod(0o600)
    copy = tmp_path / "history" / plan(tmp_path) / "report.json"
    before = copy.read_bytes()
    (tmp_path / "report.json").write_text(before.decode().replace("Switch", "Move"))
    audit(tmp_path, a="xen")
    assert (copy.read_bytes(), stat.S_IMODE(copy.stat().st_mode)) == (before, 0o600)


def test_a_rollouts_interim_reports_are_one_run(tmp_path):
    running = {"kind": "remediate", "check_mode": False, "state": "running", "batches": [], "stopped_by": []}
    report = report_of({"a": registered("xen")}, rollout=running)
    publish(report, tmp_path)
    publish(replace(report, rollout={**running, "state": "finished"}), tmp_path)
    audit(tmp_path, a="fast")
    [path] = tmp_path.glob("history/*/report.json")
    assert json.loads(path.read_text())["rollout"]["state"] == "finished"


@pytest.mark.parametrize("index", ["whole", "deleted", "damaged"])
def test_the_own_path_is_each_hosts_last_audit_however_many_runs_followed(tmp_path, index):
    assert baseline(tmp_path) is None
    audit(tmp_path, "ab", a="xen", b="hpet")
    for __ in range(6):
        audit(tmp_path, "ab", a="fast")
    plan(tmp_path)
    if index == "deleted":
        (tmp_path / "history/index.json").unlink()
    elif index == "damaged":
        (tmp_path / "history/index.json").write_text('{"newest": "../..", "lists": 7')
    assert baseline(tmp_path) == {"a": "tsc", "b": "hpet"}


def test_a_host_that_has_left_is_missing_once_and_then_lets_its_audit_go(tmp_path):
    first = audit(tmp_path, "ab", a="xen", b="xen")
    assert baseline(tmp_path, "a").keys() == {"a", "b"}
    audit(tmp_path, "a", a="xen")
    assert (baseline(tmp_path, "a").keys(), baseline(tmp_path, "ab").keys()) == ({"a"}, {"a", "b"})
    for __ in range(3):
        audit(tmp_path, "a", a="xen")
    assert first not in kept(tmp_path)


def test_only_our_own_lists_are_removed(tmp_path):
    audit(tmp_path, a="xen")
    (tmp_path / "by-cause/monday.txt").write_text("mine")
    audit(tmp_path, a="fast")
    assert [path.name for path in tmp_path.glob("by-cause/*")] == ["monday.txt"]


def test_an_undo_command_outlasts_its_report(tmp_path):
    publish(plan_of({name: registered("xen", clocksource_result=result(check_mode=True)) for name in "ab"}), tmp_path)
    audit(tmp_path, a="fast")
    assert [path.read_text() for path in tmp_path.glob("by-cause/*")] == ["a\nb\n"]


def test_a_report_that_cannot_be_read_is_kept_as_it_is(tmp_path):
    (tmp_path / "report.json").write_text("{cut")
    found, [warning] = read_own(tmp_path)
    assert (found, "-unreadable-" in warning) == (None, True)
    audit(tmp_path, a="xen")
    [path] = tmp_path.glob("history/*-unreadable-*/report.json")
    assert path.read_text() == "{cut"
    with pytest.raises(TimekeepingError, match="is not JSON"):  # a baseline that the user names must be whole
        read_baseline(str(path), str(tmp_path), History(Invocation(str(tmp_path))), (), for_comparison)


def test_an_older_report_is_cleaned_when_it_is_kept(tmp_path):
    shutil.copy(OLDER / "plan.json", tmp_path / "report.json")
    for name in ("report.html", "report.csv"):
        (tmp_path / name).write_text("rd.iscsi.password=hunter2")
    (tmp_path / "report.html").chmod(0o600)
    earlier = json.loads((tmp_path / "report.json").read_text())
    assert "hunter2" in json.dumps(earlier)
    audit(tmp_path, a="xen")

    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []
    [page] = tmp_path.glob("history/*-plan-*/report.html")
    now = json.loads(page.with_name("report.json").read_text())
    assert ("other arguments hidden" in page.read_text(), stat.S_IMODE(page.stat().st_mode)) == (True, 0o600)
    assert [now[key] for key in ("generated_at", "summary")] == [earlier[key] for key in ("generated_at", "summary")]
    assert (now["hosts"]["live"], now["rollout"]) == (earlier["hosts"]["live"], earlier["rollout"] | {"command": None})


def test_an_older_audit_at_the_top_is_the_baseline(tmp_path):
    files.prepare(str(tmp_path))
    shutil.copy(OLDER / "audit.json", tmp_path / "report.json")
    assert baseline(tmp_path)["kafka1"] == "xen"


def test_an_older_report_is_cleaned_wherever_it_quotes_a_boot_line(tmp_path):
    document = json.loads((OLDER / "plan.json").read_text())
    host, quoted = document["hosts"]["persisted"], "ro netroot=iscsi:me:hunter2@10.0.0.1"
    host["reason"] = host["result"]["reason"] = host["facts"]["findings"][0]["message"] = f"It has {quoted} now."
    host["result"]["warnings"], host["facts"]["kernel_log"]["events"] = [quoted], [{"kind": "watchdog", "line": quoted}]
    host["result"]["diff"].append({"path": "/etc/systemd/system/ours.service", "before": "", "after": "Type=oneshot"})
    (tmp_path / "old.json").write_text(json.dumps(document))
    text = json.dumps([host.entry() for host in json_file.load(str(tmp_path / "old.json"), "file to merge").hosts])
    assert ("hunter2" in text, text.count("<hidden>"), "Type=oneshot" in text) == (False, 5, True)


def as_the_third_release_left_it(dest):
    """An audit in the history, and a plan both there and at the top."""
    for name in ("audit.json", "plan.json"):
        run = json.loads((THIRD_RELEASE / name).read_text())["run"]
        (dest / "history" / run).mkdir(parents=True)
        for directory in (dest / "history" / run, dest):
            shutil.copy(THIRD_RELEASE / name, directory / "report.json")
            (directory / "report.html").write_text("hunter2")
    status = (dest / "report.json").stat()
    index = {"newest": run, "written": [status.st_size, status.st_mtime_ns], "is_kept": True}
    (dest / "history/index.json").write_text(json.dumps(index | {"lists": [], "last_audits": {}, "gone": []}))
    return dest / "history" / run / "report.json"


@pytest.mark.parametrize("has_index", [True, False])
def test_every_report_that_the_third_release_stored_is_cleaned(has_index, tmp_path):
    planned = as_the_third_release_left_it(tmp_path)
    earlier = json.loads(planned.read_text())
    assert load_plan(str(planned), "remediate", earlier["hosts"]).batches == earlier["rollout"]["batches"]
    if not has_index:
        (tmp_path / "history/index.json").unlink()
    History(Invocation(dest=str(tmp_path)))

    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []
    now = json.loads(planned.read_text())
    assert (now["hosts"].keys(), now["summary"]) == (earlier["hosts"].keys(), earlier["summary"])
    assert now["hosts"]["live"]["result"] == earlier["hosts"]["live"]["result"]
    diff = {file["path"]: file["after"] for file in now["hosts"]["grub"]["result"]["diff"]}
    assert diff["/etc/default/grub.d/zz-timekeeping.cfg"].startswith("clocksource=tsc tsc=reliable\n")
    with pytest.raises(TimekeepingError, match="has since been cleaned"):
        load_plan(str(planned), "remediate", earlier["hosts"])


def test_a_report_of_this_release_is_not_written_again(tmp_path):
    dest = tmp_path / "reports"
    publish(plan_of(planned_fleet(tmp_path / "hosts", 5)), dest)
    (dest / "history/index.json").unlink()
    written = {path: path.stat().st_mtime_ns for path in dest.rglob("report.*")}
    History(Invocation(dest=str(dest)))
    assert {path: path.stat().st_mtime_ns for path in dest.rglob("report.*")} == written


@pytest.mark.parametrize(
    "message",
    [
        "GRUB would reject the ' in the arguments that /etc/default/grub gives it: a 'hunter2\nClose the quote.",
        "It would stop at its defaults, since the shell exited with 127: hunter2: not found\nFix /etc/default/grub.",
        "The default entry of /boot/a has hunter2, and would get hunter2, which differs in other arguments too.",
        "The default entry in /boot/a has hunter2, which /etc/default/grub does not give, so it is refused.",
        "It was not started from /boot/a: no entry gives its command line, ro hunter2\nThe provider supplies it.",
        "`ostree admin instutil set-kargs` failed. It exited with 1: --append=hunter2\nFix that, and try again.",
        "ostree was to give the next deployment hunter2 and change nothing else. Look at `ostree admin status`.",
        "The entry 'hunter2' of /boot/grub/grub.cfg would lack tsc=reliable.",
    ],
)
def test_each_message_that_quoted_a_boot_line_keeps_its_start_and_its_end(message, tmp_path):
    document = json.loads((OLDER / "plan.json").read_text())
    document["hosts"]["live"]["result"]["reason"] = message
    (tmp_path / "old.json").write_text(json.dumps(document))
    hosts = {host.name: host for host in json_file.load(str(tmp_path / "old.json"), "file to merge").hosts}
    reason = hosts["live"].result.reason
    assert ("hunter2" in reason, reason[:10], reason[-10:]) == (False, message[:10], message[-10:])
