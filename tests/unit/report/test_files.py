"""Writing the files, and reading earlier reports back."""

import copy
import csv
import json
import os
import random

import pytest
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import (
    csv_file,
    files,
    json_file,
    page,
    terminal,
)
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation, limit_file
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.host import ReportHost
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.model import Report
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.packing import packed

from tests.support.recorded import HOSTILE, NOW, benchmark, callers, mixed_fleet, publish, registered, report_of, result


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file() and "history" not in path.parts}


def test_a_report_reads_back_as_it_was_written(tmp_path):
    report = report_of(mixed_fleet(200))
    for host in report.hosts:
        host.audited_at = NOW
    loaded = json_file.load(publish(report, tmp_path)["json"], "baseline")
    assert loaded.hosts == sorted(report.hosts, key=lambda host: host.name)


def test_text_from_a_host_stays_text(tmp_path):
    name = HOSTILE + "\n\udc80"
    report = report_of({name: registered("xen", __clocksource_callers=callers(1, name))})
    publish(report, tmp_path)

    assert list(json.loads((tmp_path / "report.json").read_text())["hosts"]) == [name]
    [row] = csv.DictReader((tmp_path / "report.csv").read_text().splitlines())
    assert row["host"].startswith("'=1+1")
    assert "<img" not in (tmp_path / "report.html").read_text()
    for text in (row["host"], terminal.render(report).replace("\n", "")):
        assert text.isprintable()
        assert "\\x1b[2J" in text


@pytest.mark.parametrize("name", ["=A1", "+1", "-1", "@SUM(A1)", " =A1", "\t=A1", "\r=A1"])
def test_no_cell_is_a_formula(name):
    [row] = csv.DictReader(csv_file.render(report_of({name: {}})))
    assert row["host"][0] in "'\\"


@pytest.mark.parametrize("name", ["web", "web*", "!web1", "&web1", "~web", "web[0]", "a,b", "fe80::1", " web1", "a\nb"])
def test_a_limit_file_selects_just_its_host(tmp_path, name):
    inventory = InventoryManager(DataLoader(), parse=False)
    for host in (name, "web1", "web2", "a", "b"):
        inventory.add_host(host, "all")
    (tmp_path / "limit").write_text(limit_file([name]))
    inventory.subset(f"@{tmp_path}/limit")
    assert [host.name for host in inventory.get_hosts()] == [name]


def test_the_list_of_a_cause_that_is_gone_goes_too(tmp_path):
    publish(report_of({"a": registered("xen")}), tmp_path)
    assert [path.read_text() for path in tmp_path.glob("by-cause/*")] == ["a\n"]
    publish(report_of({"a": registered("fast")}), tmp_path)
    assert list(tmp_path.glob("by-cause/*")) == []
    assert (tmp_path / "fixable.txt").read_text() == "!all\n"


@pytest.mark.parametrize("interruption", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_write_leaves_the_old_report(tmp_path, monkeypatch, interruption):
    publish(report_of({"a": registered("fast")}), tmp_path)
    before = contents(tmp_path)

    def interrupt(__):
        raise interruption

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises((KeyboardInterrupt, TimekeepingError)):
        publish(report_of({"b": registered("xen")}), tmp_path)
    assert contents(tmp_path) == before


def test_a_full_disk_at_the_last_file_leaves_no_mix_of_two_reports(tmp_path, monkeypatch):
    publish(report_of({"a": registered("fast")}), tmp_path)
    before = contents(tmp_path)
    real_fsync = os.fsync

    def fail_on_the_json(descriptor):
        if os.path.isfile(descriptor) and os.pread(descriptor, 2, 0) == b"{\n":
            raise OSError(28, "No space left on device")
        real_fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fail_on_the_json)
    with pytest.raises(TimekeepingError, match="No space left"):
        publish(report_of({"b": registered("xen")}), tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("dest", ["file", "file/below", "taken"])
def test_an_unwritable_destination_is_refused(tmp_path, dest):
    (tmp_path / "file").touch()
    (tmp_path / "taken" / "report.json").mkdir(parents=True)
    with pytest.raises(TimekeepingError, match=f"{tmp_path / dest}: .*directory"):
        files.prepare(str(tmp_path / dest))


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (None, "cannot be read"),
        (b"", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b"<!doctype html>", "not JSON"),
        (b"[]", "names no schema"),
        (b'{"schema": 2, "hosts": {}}', "has schema 2"),
        (b'{"schema": 1}', "has no hosts"),
        (b'{"schema": 1, "hosts": {"a": {"status": "ok"}}}', r"damaged at hosts\['a'\].facts"),
        (b'{"schema": 1, "hosts": {"a": {"status": "fine"}}}', r"damaged at hosts\['a'\].status"),
    ],
)
def test_what_is_no_report_is_refused_by_name(tmp_path, content, why):
    if content is not None:
        (tmp_path / "old.json").write_bytes(content)
    with pytest.raises(TimekeepingError, match=f"The baseline {tmp_path}/old.json .*{why}"):
        json_file.load(str(tmp_path / "old.json"), "baseline")


def places(value):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    for key in keys:
        yield value, key
        yield from places(value[key])


def test_a_damaged_report_is_refused_or_rendered_and_never_crashes(tmp_path):
    chance = random.Random(1)
    measured = {"__clocksource_benchmark": benchmark("xen", 596, chance), "__clocksource_callers": callers(1)}
    host = registered("xen", clocksource_result=result("refused", code="tsc_out_of_sync"), zone="a", **measured)
    whole = json.loads("".join(json_file.render(report_of({"a": host}, group_by=["zone"]))))
    timed = whole["hosts"]["a"]["benchmark"]["benchmarks"]
    whole["hosts"]["a"]["benchmark"]["benchmarks"] = {"CLOCK_MONOTONIC": timed["CLOCK_MONOTONIC"]}

    refused = 0
    for __ in range(300):
        document = copy.deepcopy(whole)
        parent, key = chance.choice(list(places(document["hosts"])))
        parent[key] = chance.choice([None, 7, "text", [[]], {"a": 1}])
        (tmp_path / "old.json").write_text(json.dumps(document))
        try:
            loaded = json_file.load(str(tmp_path / "old.json"), "baseline")
        except TimekeepingError:
            refused += 1
            continue
        report = Report([packed(host) for host in loaded.hosts], NOW, Invocation("out"), baseline=loaded)
        assert all("".join(output.render(report)) for output in (terminal, csv_file, json_file, page))
    assert 0 < refused < 300


def test_the_later_audit_wins_a_merge():
    early, late = (ReportHost("a", audited_at=f"2026-01-0{day}T00:00:00Z") for day in (1, 2))
    assert json_file.merge([late, early]) == json_file.merge([early, late]) == [late]
