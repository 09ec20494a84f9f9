"""The role on a host whose disk key is sealed to the command line."""

import pytest

from tests.support.hosts import write_files
from tests.support.simulator.engine import outcome, run_role

SEALED = {"etc/crypttab": "root UUID=1 none tpm2-device=auto,tpm2-pcrs=7+8\n"}
PERSIST = {"name": "tsc", "persist": True}
ALLOWED = {"allow_sealed_boot": True}
UNDO = {"state": "absent"}


@pytest.fixture
def host(new_host):
    return new_host(args="clocksource=hpet", files=SEALED)


def assert_refused(host, **settings):
    before = host.files(), host.state["boots"]
    for check_mode in (True, False):
        assert outcome(run_role(host, check_mode=check_mode, **settings)) == "refused sealed_boot"
    assert (host.files(), host.state["boots"]) == before


@pytest.mark.parametrize("settings", [{}, {"runtime": True}, {"reboot": True}, {"reboot": True, **ALLOWED}])
def test_an_edit_needs_the_option_and_a_reboot_is_refused_even_with_it(host, settings):
    assert_refused(host, **PERSIST, **settings)


def test_the_option_edits_and_undoes_and_no_later_run_reboots(host):
    line = host.boot_line
    result = run_role(host, **PERSIST, **ALLOWED)
    assert (result["outcome"], result["reboot_required"]) == ("changed", True)
    assert "clocksource=tsc" in host.boot_line
    assert_refused(host, reboot=True, **PERSIST, **ALLOWED)

    host.boot()
    assert_refused(host, **UNDO)
    assert_refused(host, reboot=True, **UNDO, **ALLOWED)
    assert (outcome(run_role(host, **UNDO, **ALLOWED)), host.boot_line) == ("changed reverted", line)
    assert_refused(host, reboot=True, **UNDO, **ALLOWED)


def test_the_service_method_needs_no_option(host):
    line = host.boot_line
    assert run_role(host, persist_method="service", reboot=True, **PERSIST)["outcome"] == "changed"
    assert (host.current(), host.boot_line) == ("tsc", line)


def test_a_seal_does_not_keep_a_host_on_a_wrong_tsc(new_host):
    host = new_host(args="clocksource=hpet")
    run_role(host, reboot=True, **PERSIST)
    line = host.boot_line
    write_files(host.directory, SEALED)
    host.update(skewed=True)
    run_role(host, runtime=True, persist=True)
    assert (host.current(), host.boot_line) == ("hpet", line)
    host.boot()
    assert host.current() == "hpet"
