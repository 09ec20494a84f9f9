"""Nothing keeps a host on a clock that is proved wrong, and nothing brings it back there."""

import contextlib
import errno
import fcntl
import os
import stat
import time

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._storage.lock import locked
from ansible_collections.timekeeping.linux.plugins.module_utils._storage.places import RECORD, RECORD_LOCK, RUN_LOCK

from tests.support.hosts import ADJUSTABLE, write_files
from tests.support.simulator.engine import outcome, run_role, run_tool
from tests.support.simulator.guard import SimulatedGuard
from tests.support.simulator.life import BOOT_SERVICE, lasting_files
from tests.support.simulator.writes import refusing

NOW = {"runtime": True}
FIX = {"runtime": True, "persist": True}
UNDO = {"state": "absent"}
ISOLATED = {"online": "0-3", "files": {"sys/devices/system/cpu/isolated": "2-3"}}
UUID = "sys/class/dmi/id/product_uuid"


def fixed(new_host, method="bootloader", **traits):
    """On tsc by our own argument or unit, with a guard, and then skewed."""
    host = new_host(**{"sources": ["hpet", "tsc", "acpi_pm"], **traits})
    settings = {"reboot": True, "guard": True, "persist_method": method, "warp_test": {"include_isolated": True}}
    assert outcome(run_role(host, **FIX, **settings)) == "changed persisted"
    host.update(skewed=True)
    return host


def guard_round(host):
    with contextlib.suppress(TimekeepingError):
        SimulatedGuard(host).round()


MOVERS = {
    "role": lambda host: run_role(host, **NOW),
    "tool": lambda host: run_tool(host, "fix"),
    "guard": guard_round,
}


def source_after_reboot(host):
    host.boot()
    return host.current()


@pytest.mark.parametrize("mover", MOVERS)
@pytest.mark.parametrize(
    "traits", [{}, {"starved_on": ["hpet", "acpi_pm"]}, ISOLATED], ids=["idle", "busy", "isolated"]
)
@pytest.mark.parametrize("method", ["bootloader", "service"])
def test_it_leaves_tsc_for_this_boot_and_the_next(new_host, mover, traits, method):
    host = fixed(new_host, method)
    host.update(starved_on=traits.get("starved_on", []))
    write_files(
        host.directory, {**traits.get("files", {}), "sys/devices/system/cpu/online": traits.get("online", "0-1")}
    )
    MOVERS[mover](host)
    assert (host.current(), host.record().wrong, host.facts()["boot_service"]) == ("hpet", ["tsc"], "hpet")
    assert source_after_reboot(host) == "hpet"


def test_with_no_guard_the_role_installs_the_unit_itself(new_host):
    host = new_host(skewed=True)
    assert outcome(run_role(host, **NOW)) == "changed fell_back"
    assert source_after_reboot(host) == "hpet"


@pytest.mark.parametrize("sources", [["tsc", "hpet", "acpi_pm"], ["tsc", "jiffies"]], ids=["all fail", "none offered"])
def test_with_no_other_source_the_fault_is_recorded_and_our_arguments_go(new_host, sources):
    host = new_host(sources=sources, derived_from_tsc=["hpet", "acpi_pm"])
    line = host.boot_line
    run_role(host, name="tsc", reboot=True, **FIX)
    host.update(skewed=True)
    result = run_role(host, **FIX)
    expected = f"{'failed' if 'hpet' in sources else 'refused'} no_healthy_source"
    assert (outcome(result), result["pending"], host.current()) == (expected, False, "tsc")
    assert (host.boot_line, host.facts()["fallback"]["code"]) == (line, "time_runs_backwards")


@pytest.mark.parametrize("mover", MOVERS)
@pytest.mark.parametrize(
    ("parts", "number"),
    [(["/var/", "/etc/", ".prom"], errno.ENOSPC), (["/var/"], errno.EROFS), (["/run/"], errno.ENOSPC)],
    ids=["full disk", "read-only /var", "full /run"],
)
def test_no_write_that_fails_stops_it(new_host, mover, parts, number):
    host = fixed(new_host)
    with refusing(*parts, number=number):
        MOVERS[mover](host)
        assert host.current() == "hpet"
    guard_round(host)
    assert source_after_reboot(host) == "hpet"


def test_a_record_that_cannot_be_written_is_named_in_each_round(new_host):
    host = fixed(new_host)
    with refusing("/var/"):
        for __ in range(2):
            with pytest.raises(TimekeepingError, match=r"for this boot only.*No space left"):
                SimulatedGuard(host).round()


@pytest.mark.parametrize("mover", MOVERS)
def test_a_damaged_record_does_not_stop_it(new_host, mover):
    host = fixed(new_host)
    (host.directory / RECORD).write_text("{")
    MOVERS[mover](host)
    assert (host.current(), (host.directory / RECORD).read_text()) == ("hpet", "{")


def test_a_user_can_open_no_lock_and_delay_nothing(new_host):
    host = fixed(new_host)
    with contextlib.ExitStack() as held:
        for directory in ("", "run", "run/timekeeping", "var/lib/timekeeping"):
            held.callback(os.close, descriptor := os.open(host.directory / directory, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        assert SimulatedGuard(host).round().current == "hpet"
    modes = {stat.S_IMODE((host.directory / name).stat().st_mode) for name in (RUN_LOCK, RECORD_LOCK)}
    assert modes == {0o600}


@pytest.mark.parametrize("lock", [RUN_LOCK, RECORD_LOCK])
def test_the_guard_switches_while_another_run_holds_a_lock(new_host, monkeypatch, lock):
    host = fixed(new_host)
    with contextlib.ExitStack() as other_run:
        other_run.enter_context(locked(str(host.directory / lock)))
        monkeypatch.setattr(time, "sleep", lambda seconds: host.current() == "hpet" and other_run.close())
        guard_round(host)
    assert (host.current(), host.record().wrong) == ("hpet", ["tsc"])


def test_the_role_switches_before_it_waits_for_another_run(new_host):
    host = fixed(new_host)
    with contextlib.ExitStack() as other_run:
        other_run.enter_context(locked(str(host.directory / RUN_LOCK)))
        host.on_event = lambda name: host.current() == "hpet" and other_run.close()
        assert outcome(run_role(host, **NOW)) == "changed fell_back"


def test_a_dead_controller_stops_no_test_and_its_change_does_not_return_to_tsc(new_host):
    host = new_host(sources=["hpet", "tsc"], lost_after="simulated_reboot")
    line = host.boot_line
    run_role(host, reboot=True, guard=True, **FIX)
    host.reconnect(skewed=True)
    assert (bool(host.record().pending), "tsc=reliable" in host.boot_line) == (True, True)
    assert SimulatedGuard(host).round().current == "hpet"

    host.update(skewed=False)  # a fault may come and go
    result = run_role(host, reboot=True, guard=True, **FIX)
    assert (outcome(result), host.current(), host.boot_line) == ("rolled_back time_ran_backwards", "hpet", line)
    assert (host.record().wrong, host.facts()["boot_service"]) == (["tsc"], "hpet")


@pytest.mark.parametrize("mover", MOVERS)
@pytest.mark.parametrize("method", ["bootloader", "service"])
def test_undo_keeps_only_the_source_the_record_and_the_boot_service(new_host, mover, method):
    host, untouched = fixed(new_host, method, sources=["tsc", "hpet"], current="hpet"), new_host()
    MOVERS[mover](host)
    host.update(skewed=False)
    boots, result = host.state["boots"], run_role(host, reboot=True, **UNDO)
    assert (outcome(result), host.current(), host.state["boots"]) == ("changed reverted", "hpet", boots)
    assert ("boot service" in result["warnings"][-1], result["reboot_required"]) == (True, False)
    extra = {name for name in lasting_files(host) if name not in lasting_files(untouched)}
    assert (host.boot_line, {name for name in extra if not BOOT_SERVICE.search(name)}) == (
        untouched.boot_line,
        {RECORD},
    )
    assert source_after_reboot(host) == "hpet"
    assert run_role(host, **UNDO)["outcome"] == "unchanged"


def test_a_rollback_does_not_return_to_a_tsc_that_its_run_proved_wrong(new_host):
    host = new_host(skewed=True, tsc_test="inconclusive", fails_at="boot_edit")
    result = run_role(host, name="acpi_pm", **FIX)
    assert (outcome(result), host.current(), host.record().wrong) == ("rolled_back os_error", "acpi_pm", ["tsc"])


def test_auto_never_moves_to_a_source_that_failed_in_a_fallback(new_host):
    host = new_host(sources=["tsc", "kvm-clock", "hpet"], derived_from_tsc=["kvm-clock"], skewed=True)
    run_role(host, **NOW)
    host.update(skewed=False)
    assert (outcome(run_role(host, **NOW)), host.facts()["advice"]["fixable"]) == ("unchanged tsc_fallback", False)


def test_a_source_that_fails_only_later_is_left_in_its_turn(new_host):
    host = new_host(sources=["tsc", "kvm-clock", "hpet"], derived_from_tsc=["kvm-clock"], starved_on=["kvm-clock"])
    host.update(skewed=True)
    assert SimulatedGuard(host).round().current == "kvm-clock"
    host.update(starved_on=[])
    assert (SimulatedGuard(host).round().current, host.record().wrong) == ("hpet", ["kvm-clock", "tsc"])


def test_a_source_that_is_persisted_by_name_takes_the_fallbacks_place(new_host):
    guard_round(host := fixed(new_host))
    assert outcome(run_role(host, name="acpi_pm", reboot=True, **FIX)) == "changed persisted"
    assert (source_after_reboot(host), host.record().wrong) == ("acpi_pm", ["tsc"])


@pytest.mark.parametrize(
    ("change", "source"), [(str.lower, "hpet"), (lambda uuid: uuid[::-1].strip() + "\n", "tsc")], ids=["same", "clone"]
)
def test_a_clone_of_the_disk_ignores_the_fallback(new_host, change, source):
    guard_round(host := fixed(new_host))
    uuid = (host.directory / UUID).read_text()
    assert uuid.strip().lower() not in (host.directory / RECORD).read_text().lower()
    (host.directory / UUID).write_text(change(uuid))
    assert (source_after_reboot(host), bool(host.facts()["fallback"])) == (source, source == "hpet")


def test_a_machine_without_a_uuid_keeps_its_fallback(new_host):
    ((host := fixed(new_host)).directory / UUID).unlink()
    guard_round(host)
    assert source_after_reboot(host) == "hpet"


def test_a_live_switch_and_its_undo_need_no_var(new_host):
    host = new_host(current="hpet")
    with refusing("/var/", "/etc/", number=errno.EROFS):
        assert (outcome(run_role(host, **NOW)), host.current()) == ("changed switched", "tsc")
        assert (outcome(run_role(host, **UNDO)), host.current()) == ("changed reverted", "hpet")


def test_the_guard_of_a_live_switch_needs_no_var_either(new_host):
    host = new_host(current="hpet", flags=ADJUSTABLE)
    with refusing("/var/", number=errno.EROFS):
        assert (outcome(run_role(host, **NOW)), bool(host.facts()["guard"])) == ("changed switched", True)
        assert (outcome(run_role(host, **UNDO)), host.facts()["guard"]) == ("changed reverted", None)


@pytest.mark.parametrize("obstacle", ["damaged", "full"])
def test_the_guard_records_a_fallback_once_it_can(new_host, obstacle):
    guard = SimulatedGuard(host := fixed(new_host))
    record = (host.directory / RECORD).read_text()
    (host.directory / RECORD).write_text("{" if obstacle == "damaged" else record)
    with refusing(*["record.json"] * (obstacle == "full")):
        for __ in range(2):
            with pytest.raises(TimekeepingError, match="could not be recorded"):
                guard.round()
    (host.directory / RECORD).write_text(record)
    guard.round()
    assert source_after_reboot(host) == "hpet"


def test_a_named_source_that_is_refused_does_not_keep_the_host_on_a_wrong_one(new_host):
    result = run_role(host := new_host(skewed=True), name="hept", **NOW)
    assert (outcome(result), host.current()) == ("changed fell_back", "hpet")
    assert "cannot move to hept" in " ".join(result["warnings"])
