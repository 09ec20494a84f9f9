"""The role's plan, as a table over the real diagnosis of made-up hosts."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import Manager, Persisted
from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.plan import make_plan
from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.settings import Settings

from tests.support.hosts import GUESS, VARIABLE, WARP, WATCHDOG, facts

BOTH = ["clocksource=tsc", "tsc=reliable"]
HOSTS = {
    "fast": facts("tsc", "tsc hpet", live="vdso"),
    "hpet": facts("hpet", "tsc hpet"),
    "ec2": facts("xen", "xen tsc", flags=VARIABLE, log=["Hypervisor detected: Xen HVM"], live="syscall"),
    "ec2 by hand": facts("tsc", "xen tsc", flags=VARIABLE, log=["Hypervisor detected: Xen HVM"], live="vdso"),
    "xen pv": facts("xen", "xen tsc", log=["Hypervisor detected: Xen PV"], live="syscall"),
    "fast kvm": facts("kvm-clock", "kvm-clock tsc", live="vdso"),
    "slow kvm": facts("kvm-clock", "kvm-clock tsc", live="syscall"),
    "slow kvm, switched": facts("tsc", "kvm-clock tsc", live="vdso"),
    "slow kvm, variable": facts("kvm-clock", "kvm-clock tsc", flags=VARIABLE, live="syscall"),
    "slow kvm, rebooted": facts(
        "tsc", "kvm-clock tsc", args="clocksource=tsc", persisted=Persisted("tsc", "bootloader", BOTH[:1], [], False)
    ),
    "unknown": facts("kvm-clock", "kvm-clock tsc"),
    "container": facts("hpet", "tsc hpet", container=True),
    "fast container": facts("tsc", "tsc hpet", container=True),
    "forced": facts("hpet", "tsc hpet", args="clocksource=hpet"),
    "forced, switched": facts("tsc", "tsc hpet", args="clocksource=hpet"),
    "old clock=": facts("acpi_pm", "tsc acpi_pm", args="clock=pmtmr"),
    "notsc": facts("hpet", "hpet", args="notsc"),
    "unstable and forced": facts("acpi_pm", "hpet acpi_pm", args="tsc=unstable clocksource=acpi_pm"),
    "unstable on xen": facts("xen", "xen hpet", args="tsc=unstable", live="syscall"),
    "vdso=0": facts("tsc", "tsc hpet", args="vdso=0"),
    "no-kvmclock": facts("hpet", "hpet", args="no-kvmclock", flags=VARIABLE, log=["Hypervisor detected: KVM", GUESS]),
    "watchdog": facts("hpet", "hpet", log=[WATCHDOG]),
    "guessed": facts("hpet", "hpet", flags=VARIABLE, log=[GUESS]),
    "listed last": facts("jiffies", "jiffies tsc", log=[WATCHDOG]),
    "out of sync": facts("hpet", "hpet", log=[WARP]),
    "arm": facts("arch_sys_counter", "arch_sys_counter", architecture="aarch64", flags="", live="vdso"),
    "damaged": facts("hpet", "tsc hpet", record_error="It is damaged."),
}
NOW = {"runtime": True}
BOOT = {"persist": True}
TSC = {"name": "tsc"}
TRUST = {"trust_demoted_tsc": True}


def gathered(record):
    return {"ansible_facts": {"ansible_clocksource": record}}


def full_plan(record, warp="pass", rehearsed=None, **settings):
    """Gives the plan the evidence that it asks for, as the role's tasks do. Each rehearsed step would change."""
    settings, rehearsal, precheck = Settings(**settings), None, None
    for _ in range(5):
        plan = make_plan(settings, gathered(record), rehearsal, precheck)
        if plan.rehearse:
            added = plan.steps.get("kernel_args", {}).get("add", [])
            rehearsal = {
                "switch": {"before": record["current"], "after": plan.target or "hpet", "would_change": True},
                "kernel_args": {"before": [], "after": added, "would_change": True, "reboot_required": True},
                "service": {"before": None, "after": plan.target, "would_change": True},
                **(rehearsed or {}),
            }
        elif plan.precheck:
            precheck = {"verdict": warp, "reason": "Because."} if isinstance(warp, str) else warp
        else:
            return plan
    raise AssertionError("the plan never stops asking")


def steps(plan):
    edit = plan.steps.get("kernel_args", {})
    words = [f"{name}:{plan.steps[name]['name']}" for name in ("switch", "service") if name in plan.steps]
    return " ".join([*words, *(f"+{w}" for w in edit.get("add", [])), *(f"-{w}" for w in edit.get("remove", []))])


@pytest.mark.parametrize(
    ("host", "settings", "expected"),
    [
        ("hpet", NOW, "switch:tsc"),
        ("hpet", BOOT, "+clocksource=tsc +tsc=reliable"),
        ("hpet", NOW | BOOT | {"tsc_reliable": False}, "switch:tsc +clocksource=tsc"),
        ("hpet", NOW | BOOT | {"persist_method": "service"}, "switch:tsc service:tsc"),
        ("hpet", BOOT | {"warp": "inconclusive", "accept_inconclusive": True}, "+clocksource=tsc"),
        ("fast", BOOT | TSC, "+clocksource=tsc +tsc=reliable"),
        ("fast", NOW | BOOT | {"name": "hpet", "warp": "fail"}, "switch:hpet +clocksource=hpet"),
        ("ec2", NOW | BOOT, "switch:tsc +clocksource=tsc +tsc=reliable"),
        ("ec2 by hand", NOW | BOOT, "+clocksource=tsc +tsc=reliable"),
        ("xen pv", NOW | BOOT | TSC, "switch:tsc +clocksource=tsc"),
        ("fast kvm", BOOT | TSC, "+clocksource=tsc +tsc=reliable"),
        ("slow kvm", NOW | BOOT, "switch:tsc +clocksource=tsc"),
        ("slow kvm", BOOT | {"tsc_reliable": True}, "+clocksource=tsc +tsc=reliable"),
        ("slow kvm, switched", BOOT, "+clocksource=tsc"),
        ("slow kvm, rebooted", BOOT | TSC, "+clocksource=tsc"),
        ("slow kvm, variable", NOW | BOOT | TSC, "switch:tsc +clocksource=tsc"),
        ("forced", NOW | TSC, "switch:tsc"),
        ("forced", BOOT | TSC, "+clocksource=tsc +tsc=reliable"),
        ("old clock=", BOOT | TSC, "+clocksource=tsc +tsc=reliable -clock"),
        ("notsc", NOW | BOOT | TSC | {"tsc_reliable": True}, "-notsc"),
        ("unstable and forced", BOOT | TSC, "+clocksource=tsc -tsc=unstable"),
        ("unstable on xen", BOOT | TSC, "+clocksource=tsc -tsc=unstable"),
        ("vdso=0", NOW | BOOT | TSC, "-vdso=0"),
        ("no-kvmclock", BOOT | {"name": "kvm-clock"}, "-no-kvmclock"),
        ("watchdog", NOW | BOOT | TRUST, "+clocksource=tsc +tsc=reliable"),
        ("guessed", BOOT | TRUST | TSC, "+clocksource=tsc +tsc=reliable"),
        ("listed last", NOW | BOOT | TRUST, "+clocksource=tsc +tsc=reliable"),
    ],
)
def test_changes(host, settings, expected):
    plan = full_plan(HOSTS[host], **settings)
    assert (plan.outcome, plan.acts, steps(plan)) == ("changed", True, expected)
    assert (plan.warp_test is not None) == (plan.target == "tsc")
    assert ("record" in plan.steps) == ("persist" in settings)


@pytest.mark.parametrize(
    ("host", "settings", "expected"),
    [
        ("hpet", {}, "unchanged only_looked"),
        ("container", {}, "unchanged only_looked"),
        ("hpet", NOW | {"opt_out": True}, "unchanged opted_out"),
        ("fast", NOW | BOOT, "unchanged already_fast"),
        ("fast", NOW | TSC, "unchanged already_selected"),
        ("fast kvm", NOW | BOOT, "unchanged already_fast"),
        ("fast container", NOW, "unchanged already_fast"),
        ("unknown", NOW | BOOT, "unchanged unproven"),
        ("ec2 by hand", NOW, "unchanged not_persistent"),
        ("container", NOW, "refused in_container"),
        ("container", BOOT | {"persist_method": "service"}, "refused in_container"),
        ("hpet", NOW | {"warp": "fail", "accept_inconclusive": True}, "refused tsc_out_of_sync"),
        ("hpet", BOOT | {"warp": "inconclusive"}, "refused tsc_unproven"),
        (
            "hpet",
            NOW | {"warp": {"unreachable": True, "msg": "gone"}, "accept_inconclusive": True},
            "failed unreachable",
        ),
        ("hpet", NOW | {"name": "tcs"}, "refused unavailable"),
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
        ("listed last", NOW | TSC, "refused tsc_demoted"),
        ("out of sync", BOOT | TRUST, "refused tsc_out_of_sync"),
        ("out of sync", BOOT | TRUST | TSC, "refused tsc_out_of_sync"),
        ("arm", NOW | TSC, "refused tsc_missing"),
        ("damaged", BOOT, "refused record_unreadable"),
        ("hpet", NOW | {"rehearsed": {"switch": {"code": "needs_root", "msg": "-b"}}}, "failed needs_root"),
        (
            "hpet",
            NOW
            | BOOT
            | {"rehearsed": {"kernel_args": {"code": "unsupported_bootloader", "msg": "zipl", "refused": True}}},
            "refused unsupported_bootloader",
        ),
    ],
)
def test_no_change(host, settings, expected):
    plan = full_plan(HOSTS[host], **settings)
    assert (f"{plan.outcome} {plan.code}", plan.acts, plan.steps) == (expected, False, {})


@pytest.mark.parametrize("host", HOSTS)
def test_fixable_means_that_auto_acts(host):
    record = HOSTS[host]
    assert full_plan(record, **NOW, **BOOT).acts == (record["advice"]["fixable"] and host != "damaged")


def test_a_pending_reboot_shows_on_every_later_run():
    record = facts("tsc", "tsc hpet", persisted=Persisted("tsc", "bootloader", BOTH, [], True))
    done = {"kernel_args": {"before": BOTH, "after": BOTH, "would_change": False, "reboot_required": True}}
    assert full_plan(record).reboot_required
    waiting = full_plan(record, rehearsed=done, **BOOT)
    assert (waiting.code, waiting.reboot_required, waiting.warp_test) == ("awaits_reboot", True, None)
    assert full_plan(record, rehearsed=done, reboot=True, **BOOT).reboots
    assert not full_plan(record, "fail", rehearsed=done, reboot=True, **BOOT).reboots


def test_undo_is_guarded_only_where_it_moves_to_tsc():
    to_tsc = {"switch": {"before": "hpet", "after": "tsc", "would_change": True}}
    assert full_plan(HOSTS["hpet"], "fail", rehearsed=to_tsc, state="absent").code == "tsc_out_of_sync"
    assert full_plan(HOSTS["fast"], "fail", state="absent").code == "reverted"


@pytest.mark.parametrize("ours", [True, False])
def test_undo_reboots_only_for_its_own_pending_edit(ours):
    same = {"before": "tsc", "after": "tsc", "would_change": False}
    rehearsed = {
        "switch": same | {"undone_this_boot": ours},
        "kernel_args": {"before": [], "after": [], "would_change": False, "reboot_required": True},
        "service": same,
    }
    plan = full_plan(facts("tsc", "tsc", args="clocksource=tsc"), rehearsed=rehearsed, state="absent", reboot=True)
    assert (plan.reboot_required, plan.reboots) == (ours, ours)


def test_warnings():
    assert "tuned" in full_plan(facts("hpet", "tsc hpet", managers=[Manager("tuned", "hpet")]), **NOW).warnings[0]
    assert "Nothing vouches" in full_plan(HOSTS["xen pv"], **NOW, **TSC).warnings[0]
    assert "overrides a boot argument" in full_plan(HOSTS["forced"], **NOW, **TSC).warnings[0]
    assert full_plan(HOSTS["hpet"], **NOW).warnings == []


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"skipped": True, "msg": "Not Linux: this host runs darwin."}, "unchanged not_linux"),
        ({"unreachable": True, "skipped": True, "msg": "timed out"}, "failed unreachable"),
        ({"failed": True, "rc": 127, "msg": "MODULE FAILURE"}, "failed no_python"),
    ],
)
def test_without_facts_nothing_is_planned(result, expected):
    plan = make_plan(Settings(**NOW), result)
    assert (f"{plan.outcome} {plan.code}", plan.rehearse, plan.acts) == (expected, False, False)
