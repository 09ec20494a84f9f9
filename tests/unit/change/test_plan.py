"""The role's plan, as a table over simulated hosts."""

import pytest

from tests.support.hosts import ADJUSTABLE, GUESS, HALTS, REPAIR, VARIABLE, WARP, WATCHDOG
from tests.support.simulator.engine import outcome, plan

XEN = {"sources": ["xen", "tsc"], "flags": VARIABLE, "log": ["Hypervisor detected: Xen HVM"]}
KVM = {"sources": ["kvm-clock", "tsc"]}
CONTAINER = {"files": {"run/systemd/container": "docker"}}
HOSTS = {
    "fast": {},
    "hpet": {"current": "hpet"},
    "adjustable": {"current": "hpet", "flags": ADJUSTABLE},
    "repaired": {"current": "hpet", "flags": ADJUSTABLE, "log": [REPAIR]},
    "offline": {"current": "hpet", "online": "0"},
    "ec2": XEN,
    "ec2 by hand": XEN | {"current": "tsc"},
    "xen pv": {"sources": ["xen", "tsc"], "log": ["Hypervisor detected: Xen PV"]},
    "fast kvm": KVM | {"read_ns": {"kvm-clock": 30.0, "tsc": 25.0}},
    "slow kvm": KVM,
    "slow kvm, switched": KVM | {"current": "tsc"},
    "slow kvm, rebooted": KVM | {"args": "clocksource=tsc"},
    "slow kvm, variable": KVM | {"flags": VARIABLE},
    "unknown": KVM | {"provable": False},
    "32-bit": {"current": "hpet", "provable": False},
    "container": CONTAINER | {"current": "hpet"},
    "fast container": CONTAINER,
    "forced": {"args": "clocksource=hpet"},
    "forced, switched": {"args": "clocksource=hpet", "current": "tsc"},
    "old clock=": {"args": "clock=pmtmr"},
    "notsc": {"args": "notsc"},
    "unstable and forced": {"args": "tsc=unstable clocksource=acpi_pm"},
    "unstable on xen": {"args": "tsc=unstable", "sources": ["xen", "tsc", "hpet"]},
    "vdso=0": {"args": "vdso=0"},
    "vdso=off": {"args": "vdso=off"},
    "vdso=": {"args": "vdso="},
    "no-kvmclock": {"args": "no-kvmclock", "flags": VARIABLE, "demoted_by": GUESS, "log": ["Hypervisor detected: KVM"]},
    "watchdog": {"demoted_by": WATCHDOG},
    "watchdog, old kernel": {"demoted_by": WATCHDOG, "kernel": "4.19.0"},
    "watchdog, old and adjustable": {"demoted_by": WATCHDOG, "kernel": "4.19.0", "flags": ADJUSTABLE},
    "guessed": {"demoted_by": GUESS, "flags": VARIABLE},
    "halts": {"demoted_by": HALTS, "flags": VARIABLE},
    "demoted despite reliable": {"demoted_by": "Marking TSC unstable due to a new cause", "args": "tsc=reliable"},
    "listed last": {"sources": ["jiffies", "tsc"], "log": [WATCHDOG]},
    "out of sync": {"demoted_by": WARP},
    "arm": {"sources": ["arch_sys_counter"], "files": {"proc/cpuinfo": "Features : asimd\n"}},
    "damaged": {"current": "hpet", "files": {"var/lib/timekeeping/clocksource.json": "{"}},
    "damaged pending": {"files": {"var/lib/timekeeping/pending.json": "{"}},
    "foreign pending": {"files": {"var/lib/timekeeping/pending.json": '{"version": 1, "id": "a"}'}},
    "damaged record": {"files": {"var/lib/timekeeping/record.json": '{"version": 1, "persisted": []}'}},
    "no bootloader": {"current": "hpet", "bootloader": None},
}
# The facts do not look at what stands in the way here.
REFUSED_LATER = {"damaged", "damaged record", "damaged pending", "foreign pending", "no bootloader"}
NOW = {"runtime": True}
BOOT = {"persist": True}
TSC = {"name": "tsc"}
TRUST = {"trust_demoted_tsc": True}


@pytest.fixture
def plan_of(new_host):
    def make(kind, warp="pass", **settings):
        host = new_host(**HOSTS[kind], tsc_test=warp)
        before = host.files()
        made = plan(host, **settings)
        assert host.files() == before
        return made

    return make


def steps(made):
    new, words = made.change.new, []
    for part in made.change.parts:
        words += [f"switch:{new.source.choice.source}"] if part == "source" else []
        words += [f"set_service:{new.unit}"] if part == "unit" and new.unit != "" else []
        if part == "arguments":
            words += [f"+{word}" for word in new.arguments.line.add] + [
                f"-{word}" for word in new.arguments.line.remove
            ]
    return " ".join(words)


@pytest.mark.parametrize(
    ("host", "settings", "expected"),
    [
        ("hpet", NOW, "switch:tsc"),
        ("hpet", BOOT, "+clocksource=tsc +tsc=reliable"),
        ("hpet", NOW | BOOT | {"tsc_reliable": False}, "switch:tsc +clocksource=tsc"),
        ("hpet", NOW | BOOT | {"persist_method": "service"}, "switch:tsc set_service:tsc"),
        ("hpet", BOOT | {"warp": "inconclusive", "accept_inconclusive": True}, "+clocksource=tsc"),
        ("adjustable", BOOT, "+clocksource=tsc"),
        ("adjustable", BOOT | {"tsc_reliable": True}, "+clocksource=tsc +tsc=reliable"),
        ("repaired", BOOT, "+clocksource=tsc"),
        ("offline", BOOT, "+clocksource=tsc"),
        ("32-bit", BOOT | {"warp": "inconclusive", "accept_inconclusive": True}, "+clocksource=tsc"),
        ("fast", BOOT | TSC, "+clocksource=tsc +tsc=reliable"),
        ("fast", BOOT | {"tsc_reliable": True}, "+clocksource=tsc +tsc=reliable"),
        ("fast", NOW | BOOT | {"name": "hpet", "warp": "fail"}, "switch:hpet +clocksource=hpet"),
        ("ec2", NOW | BOOT, "switch:tsc +clocksource=tsc +tsc=reliable"),
        ("ec2 by hand", NOW | BOOT, "+clocksource=tsc +tsc=reliable"),
        ("xen pv", NOW | BOOT | TSC, "switch:tsc +clocksource=tsc"),
        ("fast kvm", BOOT | TSC, "+clocksource=tsc +tsc=reliable"),
        ("slow kvm", NOW | BOOT, "switch:tsc +clocksource=tsc"),
        ("slow kvm", BOOT | {"tsc_reliable": True}, "+clocksource=tsc +tsc=reliable"),
        ("slow kvm, switched", BOOT, "+clocksource=tsc"),
        ("slow kvm, variable", NOW | BOOT | TSC, "switch:tsc +clocksource=tsc"),
        ("forced", NOW | TSC, "switch:tsc"),
        ("forced", BOOT | TSC, "+clocksource=tsc +tsc=reliable"),
        ("old clock=", BOOT | TSC, "+clocksource=tsc +tsc=reliable -clock"),
        ("notsc", NOW | BOOT | TSC | {"tsc_reliable": True}, "-notsc"),
        ("unstable and forced", BOOT | TSC, "+clocksource=tsc -tsc=unstable"),
        ("unstable on xen", BOOT | TSC, "+clocksource=tsc -tsc=unstable"),
        ("vdso=0", NOW | BOOT | TSC, "-vdso=0"),
        ("vdso=off", BOOT | TSC, "-vdso=off"),
        ("vdso=", BOOT | TSC, "-vdso"),
        ("no-kvmclock", BOOT | {"name": "kvm-clock"}, "-no-kvmclock"),
        ("watchdog", NOW | BOOT | TRUST, "+clocksource=tsc +tsc=nowatchdog"),
        ("watchdog", BOOT | TRUST | {"tsc_reliable": False}, "+clocksource=tsc +tsc=nowatchdog"),
        ("watchdog", BOOT | TRUST | {"tsc_reliable": True}, "+clocksource=tsc +tsc=reliable"),
        ("watchdog, old kernel", BOOT | TRUST, "+clocksource=tsc +tsc=reliable"),
        ("guessed", BOOT | TRUST | TSC, "+clocksource=tsc +tsc=reliable"),
        ("listed last", NOW | BOOT | TRUST, "+clocksource=tsc +tsc=nowatchdog"),
    ],
)
def test_changes(plan_of, host, settings, expected):
    made = plan_of(host, **settings)
    assert (made.result.outcome, steps(made)) == ("changed", expected), made.result.reason
    assert (made.result.warp_test is not None) == (made.result.target == "tsc")
    assert ("persisted" in made.change.parts) == ("persist" in settings)
    assert "guard" in made.change.parts or "+tsc=" not in expected
    assert not any("turns off" in text for text in made.result.warnings)


@pytest.mark.parametrize(("host", "is_unchecked"), [("notsc", True), ("unstable on xen", True), ("vdso=0", False)])
def test_only_a_tsc_that_an_argument_disabled_is_called_unchecked(plan_of, host, is_unchecked):
    decided = plan_of(host, **BOOT, **TSC).result.tsc_reliable
    assert (decided["written"], "not yet checked" in decided["reason"]) == (False, is_unchecked)


@pytest.mark.parametrize(
    ("host", "settings", "expected"),
    [
        ("hpet", {}, "unchanged only_looked"),
        ("container", {}, "unchanged only_looked"),
        ("hpet", NOW | {"opt_out": True}, "unchanged opted_out"),
        ("hpet", {"state": "absent"}, "unchanged nothing_to_undo"),
        ("hpet", {"state": "absent", "opt_out": True}, "unchanged opted_out"),
        ("fast", NOW | BOOT, "unchanged already_fast"),
        ("fast", NOW | TSC, "unchanged already_selected"),
        ("fast kvm", NOW | BOOT, "unchanged already_fast"),
        ("slow kvm, rebooted", BOOT | TSC, "unchanged already_selected"),
        ("fast container", NOW, "unchanged already_fast"),
        ("unknown", NOW | BOOT, "unchanged unproven"),
        ("ec2 by hand", NOW, "unchanged not_persistent"),
        ("fast", BOOT | {"tsc_reliable": True, "warp": "fail"}, "refused tsc_out_of_sync"),
        ("container", NOW, "refused in_container"),
        ("container", BOOT | {"persist_method": "service"}, "refused in_container"),
        ("hpet", NOW | {"warp": "fail", "accept_inconclusive": True}, "refused tsc_out_of_sync"),
        ("hpet", BOOT | {"warp": "inconclusive"}, "refused tsc_unproven"),
        ("hpet", NOW | {"name": "tcs"}, "refused unavailable"),
        ("32-bit", NOW | {"accept_inconclusive": True}, "refused no_proof"),
        ("32-bit", BOOT | {"reboot": True, "accept_inconclusive": True}, "refused no_proof"),
        ("repaired", BOOT | {"tsc_reliable": True}, "refused tsc_needs_repair"),
        ("xen pv", NOW, "refused paravirt_clock_slow"),
        ("slow kvm, variable", NOW | BOOT, "refused paravirt_clock_slow"),
        ("forced", NOW | BOOT, "refused needs_named_source"),
        ("forced, switched", BOOT, "refused needs_named_source"),
        ("notsc", NOW, "refused needs_persist"),
        ("notsc", NOW | TSC, "refused needs_persist"),
        ("notsc", BOOT, "refused needs_named_source"),
        ("notsc", BOOT | TSC | {"warp": "fail"}, "refused tsc_out_of_sync"),
        ("notsc", BOOT | TSC | {"persist_method": "service"}, "refused needs_bootloader"),
        ("vdso=0", NOW | TSC, "refused needs_persist"),
        ("watchdog", NOW, "refused tsc_demoted"),
        ("watchdog", BOOT | TSC, "refused tsc_demoted"),
        ("watchdog", NOW | TRUST, "refused needs_persist"),
        ("watchdog", BOOT | TRUST | {"warp": "fail"}, "refused tsc_out_of_sync"),
        ("watchdog, old and adjustable", BOOT | TRUST, "refused needs_tsc_reliable"),
        ("guessed", BOOT | TRUST | {"tsc_reliable": False}, "refused needs_tsc_reliable"),
        ("halts", NOW, "refused tsc_unusable"),
        ("halts", BOOT | TRUST | {"tsc_reliable": True}, "refused tsc_unusable"),
        ("demoted despite reliable", BOOT | TRUST, "refused tsc_unusable"),
        ("listed last", NOW | TSC, "refused tsc_demoted"),
        ("out of sync", BOOT | TRUST, "refused tsc_out_of_sync"),
        ("out of sync", BOOT | TRUST | TSC, "refused tsc_out_of_sync"),
        ("arm", NOW | TSC, "refused tsc_missing"),
        ("damaged", BOOT, "refused record_damaged"),
        ("damaged record", NOW, "refused record_damaged"),
        ("damaged pending", NOW, "refused record_damaged"),
        ("foreign pending", NOW, "refused record_damaged"),
        ("no bootloader", NOW | BOOT, "refused unsupported_bootloader"),
        ("no bootloader", NOW | BOOT | {"warp": "fail"}, "refused tsc_out_of_sync"),
    ],
)
def test_no_change(plan_of, host, settings, expected):
    made = plan_of(host, **settings)
    assert (outcome(made.result._asdict()), made.change) == (expected, None), made.result.reason


@pytest.mark.parametrize("host", sorted(HOSTS.keys() - REFUSED_LATER))
def test_fixable_means_that_auto_acts(new_host, host):
    simulated = new_host(**HOSTS[host])
    assert bool(plan(simulated, **NOW, **BOOT).change) == simulated.facts()["advice"]["fixable"]


def test_a_refusal_advises_tsc_reliable_only_after_a_passed_test(plan_of):
    assert plan_of("no bootloader", **BOOT).result.warp_test["verdict"] == "pass"
    hesitant = plan_of("no bootloader", "inconclusive", accept_inconclusive=True, **BOOT).result
    assert (hesitant.code, "tsc=reliable" in hesitant.reason) == ("unsupported_bootloader", False)


def test_no_override_is_offered_for_an_unusable_tsc(plan_of, new_host):
    assert "trust_demoted" not in plan_of("halts", **NOW).result.reason + str(new_host(**HOSTS["halts"]).facts())


def test_warnings(plan_of, new_host):
    tuned = {
        "etc/tuned/active_profile": "mine",
        "etc/tuned/mine/tuned.conf": "[bootloader]\ncmdline=clocksource=hpet\n",
    }
    assert "tuned" in plan(new_host(current="hpet", files=tuned), **NOW).result.warnings[0]
    assert "guarantees a stable TSC" in plan_of("xen pv", **NOW, **TSC).result.warnings[0]
    assert "overrides a boot argument" in plan_of("forced", **NOW, **TSC).result.warnings[0]
    assert "skips the kernel's repair" in plan_of("adjustable", tsc_reliable=True, **BOOT).result.warnings[-1]
    assert plan_of("hpet", **NOW).result.warnings == []
