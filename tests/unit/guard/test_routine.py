"""A routine round covers every CPU, does little, and says when it cannot do its job."""

import builtins
import os
import random
import time

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._guard.mounts import RETRY_S, Mounts
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.sweep import sweep
from ansible_collections.timekeeping.linux.plugins.module_utils._process import run
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root
from ansible_collections.timekeeping.linux.plugins.module_utils._storage.places import RECORD

from tests.support.hosts import ADJUSTABLE, codes, write_files
from tests.support.simulator.engine import run_role
from tests.support.simulator.guard import SimulatedGuard

MILLISECOND_NS = 1_000_000
XEN_HVM = {"sources": ["xen", "tsc"], "files": {"sys/hypervisor/type": "xen", "sys/hypervisor/guest_type": "HVM"}}


@pytest.mark.parametrize("skew_s", [0.001, -0.001, 2.0, -2.0])
def test_a_sweep_never_passes_a_skew_of_a_millisecond(skew_s):
    """Whichever CPUs are off, and whichever moves are slow: a pair that differs is suspected, or one is uncovered."""
    chance = random.Random(31)
    for __ in range(300):
        cpus = list(range(chance.randint(2, 24)))
        first = chance.randrange(1, len(cpus))
        skewed = frozenset(chance.choice([cpus[first : first + 1], cpus[first:], cpus[1::2], cpus[:first]]))
        slow_share = chance.choice([0, 0, 0.2, 0.6])

        def walk(route, skewed=skewed, slow_share=slow_share):
            now, readings = 0.0, []
            for cpu in route:
                now += chance.uniform(0.001, 0.004) if chance.random() < slow_share else chance.uniform(1e-5, 9e-4)
                readings.append(now + skew_s * (cpu in skewed))
            return readings

        found = sweep(cpus, walk)
        has_pair = bool(skewed.intersection(found.suspects) and set(found.suspects) - skewed)
        assert has_pair or (slow_share and found.uncovered and not found.suspects)


def test_a_skew_of_a_millisecond_on_any_of_768_cpus_is_met_in_the_next_round(new_host):
    (guard := SimulatedGuard(host := new_host(online="0-767"), action="report")).round()
    for cpu, sign in zip([0, 1, 767, *random.Random(31).sample(range(768), 9)], (1, -1) * 6, strict=True):
        host.update(skewed=True, skewed_cpus=[cpu], skew_ns=sign * MILLISECOND_NS)
        assert guard.round().correctness.order == "wrong", cpu
        host.update(skewed=False)
        assert guard.round().correctness.order != "wrong"
    (guard := SimulatedGuard(host)).round()
    host.update(skewed=True, skewed_cpus=[500])
    assert guard.round().current == "hpet"


def test_a_suspicion_that_the_warp_test_does_not_confirm_moves_nothing(new_host):
    (guard := SimulatedGuard(host := new_host())).round()
    host.update(skewed=True, skew_ns=MILLISECOND_NS, verdicts=["pass"])
    assert (guard.round().correctness.order, host.current()) == ("ok", "tsc")


def test_cpus_that_no_move_covers_are_counted(new_host):
    guard = SimulatedGuard(new_host(online="0-63", slow_cpus=[20, 21]))
    counts = [guard.round() and guard.metric("guard_cpus_uncovered") for __ in range(3)]
    assert (counts[0], max(counts)) == (0, 2)  # the first round runs the warp test on them all


def test_it_diagnoses_once_a_minute_and_writes_its_metrics_in_every_round(new_host):
    guard = SimulatedGuard(new_host())
    facts = [guard.round() for __ in range(25)]
    assert (len(set(map(id, facts))), guard.metric("guard_rounds_total")) == (3, 25)


def test_an_rtc_that_is_slow_to_read_is_read_once_a_minute_and_still_shows_a_pause(new_host):
    guard = SimulatedGuard(host := new_host(rtc_read_s=0.004, daemon=False))
    for __ in range(25):
        guard.round()
    assert host.rtc_samples == 3
    host.pause(20)
    for __ in range(12):
        guard.round()
    assert guard.metric('guard_interrupted_seconds_total{kind="pause"}') == pytest.approx(20, abs=0.1)


def test_an_rtc_that_the_kernel_sets_a_second_ahead_is_no_pause(new_host):
    guard = SimulatedGuard(host := new_host())
    for __ in range(4):
        guard.round()
    host.rtc_s += 1
    host.update(ahead_s=-1.0)
    guard.round()
    assert guard.metric('guard_interruptions_total{kind="pause"}') == 0


@pytest.mark.parametrize(
    ("obstacle", "rounds"), [({"cannot_test": "No process could be started."}, 1), ({"starved_on": ["tsc"]}, 12)]
)
def test_a_guard_that_cannot_test_is_blind_until_it_can(new_host, obstacle, rounds):
    run_role(host := new_host(flags=ADJUSTABLE), guard=True)
    (guard := SimulatedGuard(host)).round()
    host.update(**obstacle)
    for __ in range(rounds - 1):
        guard.round()
    with pytest.raises(TimekeepingError, match="cannot test whether the CPUs agree"):
        guard.round()
    assert ("guard_blind" in codes(host.facts()), host.facts()["tsc"]["watched_by"]) == (True, "nobody")
    assert guard.metric('finding_info{code="guard_blind",severity="warning"}') == 1
    assert "cannot test" in " ".join(run_role(host)["warnings"])
    host.update(cannot_test=None, starved_on=[])
    guard.round()
    assert ("guard_blind" in codes(host.facts()), host.facts()["tsc"]["watched_by"]) == (False, "guard")


@pytest.mark.parametrize("record", ["{", '{"version": 9}'], ids=["damaged", "newer"])
def test_a_guard_that_could_not_record_says_so_before_it_must(new_host, record):
    run_role(host := new_host(), guard=True)
    write_files(host.directory, {RECORD: record})
    (guard := SimulatedGuard(host)).round()
    assert ("cannot record a fallback" in guard.weakness, "guard_blind" in codes(host.facts())) == (True, True)
    host.update(skewed=True)
    assert (guard.round(may_fail=True).current, host.root.text(RECORD)) == ("hpet", record)
    (host.directory / RECORD).unlink()
    guard.round()
    host.boot()
    assert (guard.weakness, host.current()) == (None, "hpet")


@pytest.mark.parametrize(
    ("listed", "uptime", "is_needed", "restarts"),
    [
        ("", 1, False, True),
        ("/var/lib/timekeeping//deleted {0}", 1, False, True),
        ("/var/lib/timekeeping {0}", RETRY_S, True, False),  # the disk itself is read-only
    ],
)
def test_only_a_lost_mount_is_a_reason_to_start_again(tmp_path, listed, uptime, is_needed, restarts):
    directory = tmp_path / "var/lib/timekeeping"
    write_files(tmp_path, {"proc/self/mountinfo": f"40 30 8:1 /var/lib/timekeeping {directory} rw\n"})
    mounts = Mounts(Root(str(tmp_path)), ["/var/lib/timekeeping"], 0)
    write_files(tmp_path, {"proc/self/mountinfo": f"40 30 8:1 {listed.format(directory)} rw\n"})
    assert mounts.lost(uptime, is_needed) == (str(directory) if restarts else None)


def test_a_directory_that_was_never_mounted_is_tried_again_seldom_and_only_if_it_is_needed(tmp_path):
    mounts = Mounts(Root(str(tmp_path)), ["/var/lib/timekeeping"], 0)
    tries = [bool(mounts.lost(*when)) for when in ((1, True), (RETRY_S, False), (RETRY_S, True))]
    assert tries == [False, False, True]


def test_it_needs_nothing_of_pythons_library_after_the_first_round(new_host, monkeypatch):
    guard = SimulatedGuard(host := new_host(**XEN_HVM, tsc_test="inconclusive"), switch=True)
    guard.round()
    real_import = builtins.__import__

    def without_library(name, scope=None, local_scope=None, names=(), level=0):
        """Every Python has io from its start."""
        if level == 0 and name != "io":
            raise ModuleNotFoundError(name)
        return real_import(name, scope, local_scope, names, level)

    host.update(tsc_test="pass")
    with monkeypatch.context() as patches:
        patches.setattr(builtins, "__import__", without_library)
        switched = [guard.round().current for __ in range(13)][-1]
        host.update(skewed=True)
        fell_back = guard.round().current
    assert (switched, fell_back, host.record().wrong) == ("tsc", "xen", ["tsc"])


@pytest.mark.parametrize("traits", [{"current": "hpet"}, XEN_HVM], ids=["by hand", "persisted"])
def test_it_says_once_why_it_leaves_the_switch_at_boot_to_somebody_else(new_host, traits):
    host = new_host(**traits)
    if traits is XEN_HVM:
        run_role(host, name="xen", persist=True, persist_method="service")
    guard = SimulatedGuard(host, switch=True)
    for __ in range(3):
        guard.round()
    assert [("omebody" in line) for line in guard.lines if "does not switch to tsc" in line] == [True]


@pytest.mark.parametrize("ending", ["wait", "exit 0"], ids=["hangs", "ends"])
def test_a_program_leaves_no_child_behind(ending):
    child = int(run(["sh", "-c", f"sleep 600 & echo $!; {ending}"], None, None, 0.5).output)
    for __ in range(3000):
        if not os.path.exists(f"/proc/{child}/exe"):
            return
        time.sleep(0.01)
    pytest.fail("The child still runs.")
