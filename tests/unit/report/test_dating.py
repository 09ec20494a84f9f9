"""A node's record is dated by when it was made, and not by the node's own clock."""

import json
import os
import time
from datetime import datetime, timedelta

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._display.text import TIME_FORMAT, unix_time
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import json_file

from tests.support.recorded import NOW, audited, facts, report_of

MINUTE, DAY, YEAR = 60, 86_400, 365 * 86_400


def after(seconds):
    return (datetime.strptime(NOW, TIME_FORMAT) + timedelta(seconds=seconds)).strftime(TIME_FORMAT)


def record(path, at, ahead_s=0.0, written=None, **changes):
    """Returns the host in a file of one record. `at` and `written` are the true seconds since NOW."""
    own = facts("fast", ahead_s=ahead_s) | {"name": "node", "gathered_at": after(at + ahead_s)} | changes
    path.write_text(json.dumps(own))
    os.utime(path, (0, unix_time(after(at if written is None else written))))
    [host] = json_file.load(str(path), "file to merge").hosts
    return host


@pytest.mark.parametrize("ahead_s", [-DAY, YEAR])
def test_a_wrong_clock_replaces_a_healthy_entry_and_gives_way_to_its_repair(tmp_path, ahead_s):
    healthy = record(tmp_path / "1.json", 0)
    wrong = record(tmp_path / "2.json", MINUTE, ahead_s, written=DAY)
    repaired = record(tmp_path / "3.json", 2 * MINUTE)
    assert (wrong.time, wrong.audited_at) == ("wrong", after(MINUTE))
    assert json_file.merge([wrong, healthy]) == [wrong]
    assert json_file.merge([repaired, wrong]) == [repaired]


@pytest.mark.parametrize("stated", [after(-DAY), after(YEAR), "yesterday", ""])
def test_without_an_offset_a_record_has_its_files_time(tmp_path, stated):
    unmeasured = {"correctness": {"verdict": "unknown"}, "gathered_at": stated}
    assert record(tmp_path / "node.json", MINUTE, **unmeasured).audited_at == after(MINUTE)


@pytest.mark.parametrize("stated", [after(YEAR), "0001-01-01T00:00:00Z"])
def test_no_record_is_later_than_its_file_whatever_its_offset(tmp_path, stated):
    assert record(tmp_path / "node.json", 0, ahead_s=90.0, gathered_at=stated).audited_at == NOW


@pytest.mark.parametrize("stated", ["2026-01-15 09:31:30Z", "2026-01-15T15:01:30+05:30", "2026-01-15T09:31:30"])
def test_a_time_that_another_tool_has_rewritten_is_the_same(tmp_path, stated):
    assert record(tmp_path / "node.json", 0, ahead_s=90.0, written=DAY, gathered_at=stated).audited_at == NOW


def test_a_file_from_the_future_counts_as_written_now(tmp_path):
    host = record(tmp_path / "node.json", 60 * YEAR, correctness={"verdict": "unknown"})
    assert unix_time(host.audited_at) <= time.time()


def test_an_entry_that_release_2_dated_a_year_ahead_is_dated_again(tmp_path):
    report = report_of({"node": audited("fast", ahead_s=YEAR)})
    [host] = report.hosts
    host.audited_at = host.records()["facts"]["gathered_at"] = after(YEAR - MINUTE)
    (tmp_path / "report.json").write_text("".join(json_file.render(report)))
    assert [host.audited_at for host in json_file.load(str(tmp_path / "report.json"), "").hosts] == [after(-MINUTE)]
