"""The modules clocksource_switch and clocksource_service, against a model of the kernel. tests/lab has the real one."""

import os
import subprocess

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import AVAILABLE, CURRENT
from ansible_collections.timekeeping.linux.plugins.module_utils._units.installed import SELECT_SCRIPT

from tests.support.hosts import write_files
from tests.support.simulator.engine import run_role
from tests.support.simulator.guard import SimulatedGuard
from tests.support.simulator.modules import run_module

XEN = ["xen", "tsc", "hpet"]


def go(host, name, check_mode=False):
    return run_module(host, "clocksource_switch", {"name": name}, check_mode)


def back(host, **options):
    return run_module(host, "clocksource_switch", {"revert": True, **options})


def service(host, name, check_mode=False):
    return run_module(host, "clocksource_service", {"name": name} if name else {"state": "absent"}, check_mode)


@pytest.mark.parametrize(
    ("start", "override"),
    [({}, ""), ({"args": "clocksource=xen"}, "xen"), ({"current": "hpet"}, "hpet")],
    ids=["by rating", "by argument", "by hand"],
)
def test_revert_leaves_the_override_as_it_was(new_host, start, override):
    host = new_host(sources=[*XEN, "acpi_pm"], **start)
    before = host.files()
    assert (go(host, "tsc", check_mode=True)["changed"], host.files()) == (True, before)
    assert [go(host, name)["changed"] for name in ("acpi_pm", "tsc", "tsc")] == [True, True, False]
    assert [back(host)["changed"], back(host)["changed"]] == [True, False]
    assert (host.files(), host.state["override"]) == (before, override)


@pytest.mark.parametrize("name", ["tcs", "tsc ", "", "TSC", "x" * 40])
def test_a_bad_name_never_reaches_the_kernel(new_host, name):
    host = new_host(current="hpet")
    assert ("Available: tsc, hpet, acpi_pm" in go(host, name)["msg"], host.state["override"]) == (True, "hpet")


def test_a_missing_tsc_is_explained(new_host):
    assert "booted with notsc" in go(new_host(args="notsc"), "tsc")["msg"]


def test_a_switch_that_is_not_kept_is_put_back(new_host):
    host = new_host(current="acpi_pm", demote_on="switch")
    failure = go(host, "tsc")
    assert (failure["code"], host.current(), host.record().switched_from) == ("not_held", "acpi_pm", None)
    assert ("acpi_pm was put back" in failure["msg"], "clocksource watchdog" in failure["msg"]) == (True, True)


def test_revert_says_so_when_the_old_source_is_gone(new_host):
    go(host := new_host(), "acpi_pm")
    host.demote()
    change = back(host)
    assert (change["after"], host.current(), host.state["override"]) == ("hpet", "hpet", "")
    assert "no longer offers tsc" in change["note"]


def test_revert_does_not_take_a_fallback_back(new_host):
    SimulatedGuard(host := new_host(skewed=True)).round()
    assert (back(host)["code"], host.current()) == ("tsc_fallback", "hpet")


def test_a_container_is_refused(new_host):
    assert (
        go(new_host(current="hpet", files={"run/systemd/container": "podman"}), "tsc", True)["code"] == "in_container"
    )


def test_revert_leaves_what_the_role_persisted(new_host):
    run_role(host := new_host(sources=XEN), name="tsc", runtime=True, persist=True, persist_method="service")
    host.boot()
    assert (back(host)["changed"], host.current(), host.record().persisted.target) == (False, "tsc", "tsc")


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("record.json", "", "record_damaged"),
        ("record.json", "[]", "record_damaged"),
        ("record.json", '{"version": 1, "switched_from": {"source": "a b", "override": ""}}', "record_damaged"),
        ("record.json", '{"version": 2}', "record_too_new"),
        ("switch.json", '{"version": 1, "source": "hpet"}', "record_damaged"),
        ("switch.json", '{"version": 1, "source": "hpet", "override": "tsc"}', "record_damaged"),
    ],
)
def test_a_bad_record_is_refused_by_name(new_host, name, text, code):
    refusal = back(host := new_host(files={f"run/timekeeping/{name}": text}))
    assert (refusal["code"], name in refusal["msg"], host.current()) == (code, True, "tsc")


def test_the_service_comes_and_goes_whole(new_host):
    before = (host := new_host()).files()
    assert (len(service(host, "tsc", check_mode=True)["diff"]), host.files()) == (4, before)
    assert [len(service(host, name)["diff"]) for name in ("tsc", "tsc", "hpet")] == [4, 0, 1]
    assert host.facts()["boot_service"] == "hpet"
    service(host, None)
    assert host.files() == before


@pytest.mark.parametrize("guard_goes_first", [False, True])
def test_the_service_and_the_guard_share_the_unit(new_host, guard_goes_first):
    before = (host := new_host()).files()
    run_module(host, "clocksource_guard", {})
    service(host, "acpi_pm")
    removals = [lambda: service(host, None), lambda: run_module(host, "clocksource_guard", {"state": "absent"})]
    removals[guard_goes_first]()
    assert (host.root.exists(SELECT_SCRIPT), host.facts()["boot_service"]) == (
        True,
        "acpi_pm" if guard_goes_first else None,
    )
    removals[not guard_goes_first]()
    assert host.files() == before


def test_the_service_refuses_what_could_not_work(new_host):
    host = new_host()
    assert service(host, "tsc\nExecStart=/bin/false")["code"] == "bad_name"
    os.unlink(host.directory / "usr/lib/systemd/systemd")
    assert service(host, "tsc")["code"] == "no_systemd"


@pytest.mark.parametrize(
    ("available", "after", "said"),
    [
        ("xen tsc", "tsc", "switched from xen to tsc"),
        ("xen tsc-early", "xen", "does not offer tsc"),
        ("xen jiffies tsc", "xen", "does not offer tsc"),
    ],
)
def test_the_services_script(new_host, available, after, said):
    service(host := new_host(), "tsc")
    write_files(host.directory, {CURRENT: "xen\n", AVAILABLE: f"{available} \n"})
    command = ["sh", host.directory / SELECT_SCRIPT, "tsc", host.directory]
    assert said in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert host.current() == after
