"""Later runs on a host that the role has changed, also with the first release."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._host.machine import MACHINE_UUID

from tests.support.boot import DROP_IN, RECORD, replace
from tests.support.hosts import ADJUSTABLE, GUESS, REPAIR, VARIABLE, WATCHDOG, write_files
from tests.support.simulator.engine import HOOKS, outcome, run_role
from tests.support.simulator.host import ENTRY
from tests.support.simulator.releases import left_by_release

FIX = {"runtime": True, "persist": True}
REBOOT = {"name": "tsc", "persist": True, "reboot": True}
UNDO = {"state": "absent"}
RIVAL = 'GRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT clocksource=hpet"\n'


def words(host):
    return host.boot_line.split()[2:]


@pytest.mark.parametrize(
    ("name", "settings", "expected", "line"),
    [
        ("switched", {"runtime": True}, "already_fast", []),
        ("persisted", FIX, "awaits_reboot", []),
        ("rebooted", FIX | REBOOT, "already_selected", ["clocksource=hpet"]),
        ("service", FIX | {"persist_method": "service"}, "already_fast", []),
    ],
)
def test_the_first_releases_change_is_left_alone_and_undone_whole(new_host, name, settings, expected, line):
    host = left_by_release(new_host, "1.0.0", name)
    before = host.files()
    if name == "service":  # its unit would not follow a fallback
        assert run_role(host, **settings)["actions"] == ["Install a service that selects tsc at boot."]
        before = host.files()
    if name in ("persisted", "rebooted"):  # they have its tsc=reliable
        assert (outcome(run_role(host)), host.files()) == ("unchanged only_looked", before)
        assert (outcome(run_role(host, **settings)), "tsc=reliable" in words(host)) == ("changed guarded", True)
        before = host.files()
    result = run_role(host, **settings)
    assert (outcome(result), host.files()) == (f"unchanged {expected}", before)

    assert outcome(run_role(host, **UNDO)) == "changed reverted"
    assert (host.current(), words(host)) == ("hpet", line)
    host.boot()
    untouched = new_host(args=" ".join(line), files={MACHINE_UUID: (host.directory / MACHINE_UUID).read_text()})
    assert {path.relative_to(host.directory): text for path, text in host.files().items()} == {
        path.relative_to(untouched.directory): text for path, text in untouched.files().items()
    }


def test_the_first_releases_undo_still_gets_its_reboot(new_host):
    host = left_by_release(new_host, "1.0.0", "undone")
    assert outcome(run_role(host, **UNDO)) == "unchanged awaits_reboot"
    assert (outcome(run_role(host, reboot=True, **UNDO)), host.state["boots"]) == ("changed reverted", 2)


@pytest.mark.parametrize(("traits", "reliable"), [({"flags": ADJUSTABLE}, None), ({}, False)], ids=["auto", "false"])
def test_the_first_releases_tsc_reliable_is_taken_out_and_tsc_stays(new_host, traits, reliable):
    host = left_by_release(new_host, "1.0.0", "rebooted", **traits)
    result = run_role(host, tsc_reliable=reliable, **FIX)
    assert (outcome(result), result["reboot_required"]) == ("changed persisted", True)
    assert (words(host), host.current()) == (["clocksource=tsc"], "tsc")
    assert outcome(run_role(host, tsc_reliable=reliable, **FIX)) == "unchanged awaits_reboot"
    host.boot()
    assert outcome(run_role(host, **FIX)) == "unchanged already_fast"
    run_role(host, **UNDO)
    assert words(host) == ["clocksource=hpet"]


def test_the_role_never_reboots_into_a_skipped_repair(new_host):
    host = left_by_release(new_host, "1.0.0", "persisted", flags=ADJUSTABLE, log=[REPAIR])
    refused = run_role(host, reboot=True, tsc_reliable=True, **FIX)
    assert (outcome(refused), host.state["boots"]) == ("refused tsc_needs_repair", 1)
    assert outcome(run_role(host, reboot=True, **FIX)) == "changed persisted"
    assert words(host) == ["clocksource=tsc"]


def test_somebodys_tsc_reliable_stays(new_host):
    host = new_host(current="hpet", args="tsc=reliable")
    run_role(host, **FIX)
    assert "did not write stays" in run_role(host, tsc_reliable=False, **FIX)["tsc_reliable"]["reason"]
    run_role(host, name="hpet", **FIX)
    assert words(host) == ["tsc=reliable", "clocksource=hpet"]


@pytest.mark.parametrize("regenerated", [False, True])
def test_a_removed_drop_in_comes_back_under_todays_policy(new_host, regenerated):
    host = new_host(current="hpet", grub=True, flags=ADJUSTABLE)
    original = host.files()
    run_role(host, tsc_reliable=True, **FIX)
    host.boot()
    (host.directory / DROP_IN).unlink()
    if regenerated:
        host.regenerate()
    assert outcome(run_role(host, **FIX)) == "changed persisted"
    host.regenerate()
    assert words(host) == ["clocksource=tsc"]
    run_role(host, **UNDO)
    host.boot()
    host.write_override("hpet")
    assert host.files() == original


@pytest.mark.parametrize("booted", [False, True])
@pytest.mark.parametrize("rival", ["clocksource=hpet", "clocksource=kvm-clock"])
def test_a_rival_is_reported_and_only_a_named_source_replaces_it(new_host, rival, booted):
    host = new_host(sources=["hpet", "tsc", "kvm-clock"], read_ns={"tsc": 25.0, "kvm-clock": 30.0})
    run_role(host, reboot=True, **FIX)
    replace(host.directory / ENTRY, "tsc=reliable", f"tsc=reliable {rival}")
    if booted:
        host.boot()
    assert outcome(run_role(host, **FIX)) == "refused needs_named_source"
    assert outcome(run_role(host, name="tsc", **FIX)) == "changed persisted"
    assert rival not in words(host)


@pytest.mark.parametrize("regenerated", [False, True])
def test_a_rival_in_grubs_defaults_is_reported(new_host, regenerated):
    host = new_host(current="hpet", args="quiet", grub=True)
    run_role(host, reboot=True, **FIX)
    write_files(host.directory, {"etc/default/grub.d/50-rival.cfg": RIVAL})
    if regenerated:
        host.regenerate()
    result = run_role(host, **FIX)
    assert (result["outcome"], "clocksource=hpet" in result["reason"]) == ("refused", True), result["reason"]


@pytest.mark.parametrize("grub", [False, True])
def test_a_change_of_method_removes_what_the_old_one_installed(new_host, grub):
    host = new_host(current="hpet", args="quiet", grub=grub)
    original = host.files()
    run_role(host, reboot=True, **FIX)
    assert outcome(run_role(host, persist_method="service", **FIX)) == "changed persisted"
    assert (words(host), host.facts()["boot_service"], host.root.exists(DROP_IN)) == (["quiet"], "tsc", False)
    assert outcome(run_role(host, persist_method="service", **FIX)) == "unchanged awaits_reboot"
    host.boot()
    assert outcome(run_role(host, persist_method="service", **FIX)) == "unchanged already_fast"
    assert outcome(run_role(host, **FIX)) == "changed persisted"
    assert ("clocksource=tsc" in words(host), host.facts()["boot_service"]) == (True, None)
    run_role(host, **UNDO)
    host.boot()
    host.write_override("hpet")
    assert host.files() == original


@pytest.mark.parametrize(
    ("traits", "word"),
    [({"demoted_by": WATCHDOG}, "tsc=nowatchdog"), ({"demoted_by": GUESS, "flags": VARIABLE}, "tsc=reliable")],
)
def test_a_trusted_tsc_keeps_its_argument(new_host, traits, word):
    host, trusting = new_host(**traits), REBOOT | {"trust_demoted_tsc": True}
    assert (outcome(run_role(host, **trusting)), host.current()) == ("changed persisted", "tsc")
    assert outcome(run_role(host, **trusting)) == "unchanged already_selected"
    replace(host.directory / ENTRY, f" {word}", "")
    assert (outcome(run_role(host, **trusting)), words(host)) == ("changed persisted", ["clocksource=tsc", word])


def test_a_pending_reboot_shows_on_every_later_run(new_host):
    host = new_host(current="hpet")
    run_role(host, **FIX)
    assert [run_role(host, **settings)["reboot_required"] for settings in ({}, {"runtime": True})] == [True, True]
    waiting = run_role(host, **FIX)
    assert (waiting["code"], waiting["reboot_required"], waiting["warp_test"]) == ("awaits_reboot", True, None)
    host.update(skewed=True)
    assert (outcome(run_role(host, reboot=True, **FIX)), host.state["boots"]) == ("changed fell_back", 1)


def test_undo_and_rollback_return_to_tsc_only_if_it_passes(new_host):
    host = new_host()
    run_role(host, runtime=True, name="hpet")
    host.update(skewed=True)
    assert (outcome(run_role(host, **UNDO)), host.current()) == ("refused tsc_out_of_sync", "hpet")

    host = new_host(lost_after="switch")
    run_role(host, runtime=True, name="hpet")
    host.reconnect(skewed=True, clock_test="inconclusive")
    result = run_role(host, runtime=True, name="hpet")
    assert (outcome(result), host.current(), result["pending"]) == ("rolled_back clock_unproven", "hpet", False)


def test_undo_reboots_only_for_its_own_pending_edit(new_host):
    host = new_host(args="clocksource=tsc")
    replace(host.directory / ENTRY, " clocksource=tsc", "")
    assert (outcome(run_role(host, reboot=True, **UNDO)), host.state["boots"]) == ("unchanged nothing_to_undo", 1)


def test_a_rerun_with_other_variables_verifies_first_and_never_finishes_what_it_does_not_ask_for(new_host):
    whole, half = (
        new_host(current="hpet", lost_after="switch"),
        new_host(current="hpet", lost_at="boot_edit"),
    )
    run_role(whole, runtime=True)
    run_role(half, **FIX)
    for host in (whole, half):
        host.reconnect()
    assert outcome(run_role(whole, name="tsc", **FIX)) == "changed persisted"
    assert (whole.state["clock_passed"], words(whole)[0]) == ([1, "tsc"], "clocksource=tsc")
    result = run_role(half, runtime=True)
    assert (outcome(result), result["resumed"], half.current(), words(half)) == ("changed switched", True, "tsc", [])
    assert (half.record().persisted, half.facts()["guard"], "rolled back" in result["warnings"][-1]) == (
        None,
        None,
        True,
    )


def test_check_mode_and_an_opt_out_report_an_unverified_change_and_leave_it(new_host):
    host = new_host(args="clocksource=hpet", lost_after="simulated_reboot")
    run_role(host, **REBOOT, **HOOKS)
    host.reconnect()
    before = host.files()
    predicted, out = run_role(host, check_mode=True, **REBOOT), run_role(host, opt_out=True, **REBOOT)
    assert predicted["actions"] == ["Verify the change that an interrupted run began."]
    assert "Bring it back into service yourself" in predicted["warnings"][-1]
    assert (outcome(out), out["pending"], host.files()) == ("unchanged opted_out", True, before)
    assert (host.facts()["advice"]["code"], host.facts()["advice"]["fixable"]) == ("change_unverified", True)


@pytest.mark.parametrize("grub", [False, True])
def test_an_undo_whose_record_is_gone_names_what_stays_and_keeps_its_own(new_host, grub):
    host = new_host(current="hpet", grub=grub)
    run_role(host, **FIX)
    (host.directory / RECORD).unlink()
    before = host.files()
    result = run_role(host, **UNDO)
    assert (outcome(result), host.files()) == ("refused undo_incomplete", before)
    assert "clocksource=tsc tsc=reliable" in result["reason"]
