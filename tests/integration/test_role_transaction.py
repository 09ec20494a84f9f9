"""A change finishes or rolls back, and what was persisted is enforced: through ansible-playbook, on simulated hosts."""

import pytest

from tests.support.boot import DEFAULTS, DROP_IN, replace
from tests.support.hosts import ADJUSTABLE, HALTS
from tests.support.simulator.fleet import Fleet, outcomes

FIX = {"runtime": "true", "persist": "true"}


@pytest.fixture
def fleet(each_ansible):
    return Fleet(each_ansible)


def test_a_rerun_verifies_an_interrupted_switch(fleet):
    sound, skewed = (fleet.add(name, current="hpet", lost_after="switch") for name in ("sound", "skewed"))
    fleet.role(runtime="true")
    sound.reconnect()
    skewed.reconnect(skewed=True)
    assert (sound.current(), skewed.current()) == ("tsc", "tsc")

    run, results = fleet.role()
    assert set(outcomes(results).values()) == {"unchanged change_unverified"}, run.output
    run, report = fleet.rollout("remediate", batches="100%")
    assert outcomes(report) == {"sound": "changed switched", "skewed": "rolled_back time_ran_backwards"}, run.output
    assert (run.code, sound.current(), skewed.current()) == (2, "tsc", "hpet")
    assert report["hosts"]["sound"]["facts"]["pending"] is None


def test_a_rerun_undrains_only_the_host_that_it_verifies(fleet):
    hosts = [fleet.add(name, args="clocksource=hpet", lost_after="simulated_reboot") for name in ("sound", "skewed")]
    hooks = {"before_reboot": fleet.hook("drain"), "after_reboot": fleet.hook("undrain")}
    fleet.role(name="tsc", persist="true", reboot="true", **hooks)
    for host in hosts:
        host.reconnect(skewed=host is hosts[1])
    run, results = fleet.role(name="tsc", persist="true", reboot="true", **hooks)
    assert outcomes(results) == {"sound": "changed persisted", "skewed": "rolled_back time_ran_backwards"}, run.output
    assert sorted(fleet.hooks_run) == ["drain skewed", "drain sound", "undrain sound"]
    assert [(host.current(), host.state["boots"]) for host in hosts] == [("tsc", 2), ("hpet", 2)]
    assert "still drained" in results["skewed"]["reason"]


def test_a_rollback_spares_an_earlier_runs_edit(fleet):
    host = fleet.add("web1", current="hpet")
    fleet.role(**FIX)
    fixed = host.files()
    host.update(fails_at="boot_edit")
    run, results = fleet.role(**FIX, name="hpet")
    assert host.files() == fixed, run.output
    assert (results["web1"]["outcome"], results["web1"]["after"]["current"]) == ("rolled_back", "tsc")


def test_what_was_persisted_is_enforced(fleet):
    hosts = {"removed": fleet.add("removed", current="hpet", grub=True)}
    hosts["rival"] = fleet.add("rival", current="hpet")
    hosts["source"] = fleet.add("source", current="hpet")
    hosts["method"] = fleet.add("method", {"clocksource_persist_method": "service"}, current="hpet")
    fleet.role(**FIX)
    for host in hosts.values():
        host.boot()
    (hosts["removed"].directory / DROP_IN).unlink()
    hosts["removed"].regenerate()
    replace(hosts["rival"].directory / "boot/loader/entries/linux.conf", "clocksource=tsc", "clocksource=hpet")
    fleet.variables["source"]["clocksource_name"] = "hpet"
    fleet.variables["method"].update(clocksource_name="acpi_pm", clocksource_persist_method="bootloader")

    run, results = fleet.role(**FIX)
    changed = dict.fromkeys(hosts, "changed persisted")
    assert outcomes(results) == {**changed, "rival": "refused needs_named_source"}, run.output
    assert "clocksource=hpet" in results["rival"]["reason"]
    assert hosts["removed"].boot_line.split()[2:] == ["clocksource=tsc", "tsc=reliable"]
    assert hosts["source"].boot_line.split()[2:] == ["clocksource=hpet"]
    hosts["method"].boot()
    assert hosts["method"].current() == "acpi_pm"


def test_the_kernels_repair_of_the_tsc_stays_on(fleet):
    adjustable, plain = fleet.add("adjustable", current="hpet", flags=ADJUSTABLE), fleet.add("plain", current="hpet")
    run, results = fleet.role(**FIX)
    assert adjustable.boot_line.split()[2:] == ["clocksource=tsc"], run.output
    assert "stays on" not in str(results["adjustable"])
    assert "tsc=reliable" in plain.boot_line
    assert any("guard" in action for action in results["plain"]["actions"])


def test_what_can_be_foreseen_is_refused_first(fleet):
    trusting = {"clocksource_trust_demoted_tsc": True}
    hosts = [
        fleet.add("isolated", {"clocksource_name": "hpet"}, clock_test="inconclusive"),
        fleet.add("32-bit", {"clocksource_accept_inconclusive": True}, current="hpet", provable=False),
        fleet.add("halts", trusting, demoted_by=HALTS),
    ]
    run, results = fleet.role(**FIX)
    assert outcomes(results) == {
        "isolated": "refused clock_unproven",
        "32-bit": "refused no_proof",
        "halts": "refused tsc_unusable",
    }, run.output
    assert [event for host in hosts for event in host.state["events"] if event in ("switch", "boot_edit")] == []


def test_somebodys_tsc_reliable_that_waits_in_the_defaults_is_not_switched_on(fleet):
    host = fleet.add("web1", current="hpet", args="quiet", grub=True)
    replace(host.directory / DEFAULTS, "quiet", "quiet tsc=reliable")
    run, results = fleet.role(**FIX, tsc_reliable="false")
    assert outcomes(results) == {"web1": "changed persisted"}, run.output
    assert host.boot_line == "root=/dev/vda1 ro quiet clocksource=tsc"


@pytest.mark.parametrize("value", [30, True, {"duration": 0}], ids=str)
def test_a_bad_warp_test_is_refused_by_name(fleet, value):
    host = fleet.add("web1", {"clocksource_warp_test": value}, current="hpet")
    for run, __ in (fleet.role(runtime="true"), fleet.rollout("remediate")):
        assert (run.code != 0, host.state["calls"]) == (True, []), run.output
        assert "clocksource_warp_test" in run.output
        assert "Traceback" not in run.output


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"- block:\n  - no.such.module: {}\n", "no.such.module"),
        (b"- no_such_module: {}\n", "no_such_module"),
        ("- ansible.builtin.debug: {}\n".encode("utf-16"), "UTF-8"),
    ],
    ids=["collection", "module", "utf-16"],
)
def test_a_hook_that_ansible_cannot_load_is_refused_first(fleet, content, message):
    host = fleet.add("web1", current="hpet")
    (fleet.ansible.directory / "undrain.yml").write_bytes(content)
    run, __ = fleet.rollout("remediate", persist="true", reboot="true", after_reboot="undrain.yml")
    assert (run.code != 0, host.state["calls"]) == (True, []), run.output
    assert "clocksource_after_reboot" in run.output
    assert message in run.output


def test_a_misspelt_opt_out_keeps_the_host_out(fleet):
    database = fleet.add("db1", {"clocksource_optout": True}, current="hpet")
    fleet.add("web1", current="hpet")
    run, report = fleet.rollout("remediate")
    assert (outcomes(report)["db1"], database.current()) == ("unchanged opted_out", "hpet"), run.output
    audit, __ = fleet.rollout("audit", audit_benchmark="false")
    for output in (run.output, audit.output):
        assert "[WARNING]: db1: clocksource_optout is not" in output


def test_the_terminal_shows_the_plan_then_each_batch(fleet):
    for name in ("web1", "web2"):
        fleet.add(name, current="hpet")
    run, __ = fleet.rollout("remediate", "--check", "--diff", persist="true")
    assert "+clocksource=tsc" in run.output
    run, __ = fleet.rollout("remediate", persist="true")
    lines = ["Plan: 2 of 2 hosts will change", "Switch from hpet to tsc.", "Batch 1 of 2: web1", "Batch 2 of 2: web2"]
    places = [run.output.find(line) for line in lines]
    assert 0 < places[0] < places[1] < places[2] < places[3], run.output


def test_a_stopped_rollout_counts_waiting_hosts_as_not_started(fleet):
    fleet.add("canary", current="hpet", clock_test="fail")
    fleet.add("later", current="hpet")
    __, report = fleet.rollout("remediate")
    assert report["summary"]["outcomes"] == {"rolled_back": 1, "not_started": 1}
