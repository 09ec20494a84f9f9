"""The switch against a model of the kernel. tests/lab runs it against the real one."""

import json
import os
import subprocess

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import diagnose
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal, TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._host.boot_service import (
    SCRIPT,
    read_boot_service,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import AVAILABLE, CURRENT, DIRECTORY
from ansible_collections.timekeeping.linux.plugins.module_utils._host.undo_records import PERSIST_RECORD, SWITCH_RECORD
from ansible_collections.timekeeping.linux.plugins.module_utils._switching.persist_record import remember
from ansible_collections.timekeeping.linux.plugins.module_utils._switching.service import set_service
from ansible_collections.timekeeping.linux.plugins.module_utils._switching.switch import revert, switch

from tests.support.hosts import write_files
from tests.support.simulator.host import SimulatedHost

XEN = ["xen", "tsc", "hpet"]


def go(host, name, dry_run=False):
    return switch(host, name, 0, dry_run, lambda: diagnose(host.observe()))


def back(host, across_reboots=False):
    return revert(host, 0, False, across_reboots)


@pytest.mark.parametrize(
    ("start", "override"),
    [({}, ""), ({"args": "clocksource=xen"}, "xen"), ({"current": "hpet"}, "hpet")],
    ids=["by rating", "by argument", "by hand"],
)
def test_revert_leaves_the_override_as_it_was(start, override, tmp_path):
    host = SimulatedHost.create(tmp_path, sources=[*XEN, "acpi_pm"], **start)
    before = host.files()
    assert go(host, "tsc", dry_run=True).changed
    assert host.files() == before
    assert [go(host, name).changed for name in ("acpi_pm", "tsc", "tsc")] == [True, True, False]
    assert [back(host).changed, back(host).changed] == [True, False]
    assert (host.files(), host.state["override"]) == (before, override)


@pytest.mark.parametrize("name", ["tcs", "tsc ", "", "TSC", "x" * 40])
def test_a_bad_name_never_reaches_the_kernel(name, tmp_path):
    host = SimulatedHost.create(tmp_path, current="hpet")
    with pytest.raises(Refusal, match="Available: tsc, hpet, acpi_pm"):
        go(host, name)
    assert host.state["override"] == "hpet"


def test_a_missing_tsc_is_explained(tmp_path):
    with pytest.raises(Refusal, match="booted with notsc"):
        go(SimulatedHost.create(tmp_path, args="notsc"), "tsc")


def test_a_switch_that_is_not_kept_is_put_back(tmp_path):
    host = SimulatedHost.create(tmp_path, current="acpi_pm", demote_on="switch")
    with pytest.raises(TimekeepingError, match=r"acpi_pm was put back.*clocksource watchdog") as failure:
        go(host, "tsc")
    assert (failure.value.code, host.current(), host.root.exists(SWITCH_RECORD)) == ("not_held", "acpi_pm", False)


def test_revert_says_so_when_the_old_source_is_gone(tmp_path):
    host = SimulatedHost.create(tmp_path)
    go(host, "acpi_pm")
    host.demote()
    change = back(host)
    assert (change.after, host.current(), host.state["override"]) == ("hpet", "hpet", "")
    assert "no longer offers tsc" in change.warning


def test_a_container_is_refused(tmp_path):
    host = SimulatedHost.create(write_files(tmp_path, {"run/.containerenv": ""}), current="hpet")
    with pytest.raises(Refusal, match="container"):
        go(host, "tsc", dry_run=True)


def test_only_the_lasting_record_outlives_a_reboot(tmp_path):
    host = SimulatedHost.create(tmp_path, sources=XEN)
    go(host, "tsc")
    remember(host, "tsc", "service", [], [], False)
    set_service(host.root, "tsc", False)
    host.boot()
    remember(host, "hpet", "service", [], [], False)
    assert not back(host).changed
    assert back(host, across_reboots=True)[:3] == ("tsc", "xen", True)
    assert (host.state["override"], host.root.exists(PERSIST_RECORD)) == ("", False)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "record_damaged"),
        ("[]", "record_damaged"),
        ('{"version": 1, "source": "hpet"}', "record_damaged"),
        ('{"version": 1, "source": "hpet", "override": "tsc"}', "record_damaged"),
        ('{"version": 2}', "record_too_new"),
    ],
)
def test_a_bad_record_is_refused_by_name(text, code, tmp_path):
    host = SimulatedHost.create(tmp_path)
    write_files(tmp_path, {SWITCH_RECORD: text})
    with pytest.raises(Refusal, match=r"switch\.json") as refusal:
        back(host)
    assert (refusal.value.code, host.current()) == (code, "tsc")


def test_format_1_of_the_lasting_record_opens(tmp_path):
    record = {
        "version": 1,
        "origin": {"source": "hpet", "override": "hpet"},
        "target": "tsc",
        "method": "bootloader",
        "add": ["clocksource=tsc"],
        "remove": [],
        "boot_id": "0c7e52a4-0000-4000-8000-000000000000",
    }
    host = SimulatedHost.create(write_files(tmp_path, {PERSIST_RECORD: json.dumps(record)}))
    assert host.facts()["persisted"]["add"] == ["clocksource=tsc"]
    assert back(host, across_reboots=True).after == "hpet"


def test_the_service_comes_and_goes_whole(tmp_path):
    host = SimulatedHost.create(tmp_path)
    before = host.files()
    assert len(set_service(host.root, "tsc", True).files) == 4
    assert host.files() == before
    assert [len(set_service(host.root, name, False).files) for name in ("tsc", "tsc", "hpet")] == [4, 0, 1]
    assert read_boot_service(host.root) == "hpet"
    set_service(host.root, None, False)
    assert host.files() == before


def test_the_service_refuses_what_could_not_work(tmp_path):
    host = SimulatedHost.create(tmp_path)
    with pytest.raises(TimekeepingError, match="not a clocksource name"):
        set_service(host.root, "tsc\nExecStart=/bin/false", False)
    os.unlink(tmp_path / "usr/lib/systemd/systemd")
    with pytest.raises(Refusal, match="systemd is not installed"):
        set_service(host.root, "tsc", False)


@pytest.mark.parametrize(
    ("available", "after", "said"),
    [
        ("xen tsc", "tsc", "switched from xen to tsc"),
        ("xen tsc-early", "xen", "does not offer tsc"),
        ("xen jiffies tsc", "xen", "does not offer tsc"),
    ],
)
def test_the_services_script(available, after, said, tmp_path):
    host = SimulatedHost.create(tmp_path)
    set_service(host.root, "tsc", False)
    write_files(tmp_path, {CURRENT: "xen\n", AVAILABLE: f"{available} \n"})
    command = ["sh", tmp_path / SCRIPT, "tsc", tmp_path / DIRECTORY]
    assert said in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert host.current() == after
