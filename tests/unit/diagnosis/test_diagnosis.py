"""The tables of docs/reference/findings.md, row for row."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import ClockProbe, Manager, Vdso

from tests.support.hosts import ADJUSTABLE, GUESS, HALTS, REPAIR, VARIABLE, WARP, WATCHDOG, codes, facts, probe

ARM = {"architecture": "aarch64", "flags": "", "arm_version": "8"}
ERRATUM = "arch_timer: Enabling global workaround for Freescale erratum a005858"
HYPERV_PAGE = "hyperv_clocksource_tsc_page"
XEN_HVM = "Hypervisor detected: Xen HVM"
XEN_PV = "Hypervisor detected: Xen PV"
KVM = "Hypervisor detected: KVM"


@pytest.mark.parametrize(
    ("record", "verdict"),
    [
        (facts("hpet", "hpet", live="vdso"), "slow"),
        (facts("hyperv_clocksource_msr", "hyperv_clocksource_msr"), "slow"),
        (facts("tsc", "tsc", args="vdso=0"), "slow"),
        (facts("tsc", "tsc", args="vdso=0 vdso=1"), "fast"),
        (facts("tsc", "tsc", args="-- vdso=0"), "fast"),
        (facts("timebase", "timebase", args="vdso=0", architecture="ppc64le"), "fast"),
        (facts("tsc", "tsc", live="syscall"), "slow"),
        (facts("xen", "xen", kernel="4.4.0", live="vdso"), "fast"),
        (facts("tsc-early", "tsc-early"), "fast"),
        (facts("kvm-clock", "kvm-clock", args="no_kvmclock_vsyscall"), "slow"),
        (facts("kvm-clock", "kvm-clock", log=["Unstable clock detected"]), "slow"),
        (facts("kvm-clock", "kvm-clock"), "unknown"),
        (facts("xen", "xen", kernel="4.9.0"), "slow"),
        (facts("xen", "xen", log=["xen: PVCLOCK not supported"]), "slow"),
        (facts("xen", "xen", bios_version="4.2.amazon"), "slow"),
        (facts("xen", "xen", kernel="4.15.0"), "unknown"),
        (facts("xen", "xen", kernel=None), "unknown"),
        (facts("arch_sys_counter", "arch_sys_counter", log=[ERRATUM], **ARM), "slow"),
        (facts("arch_sys_counter", "arch_sys_counter", **ARM), "fast"),
        (facts("arch_sys_counter", "arch_sys_counter", complete=False, **ARM), "unknown"),
        (facts("arch_sys_counter", "arch_sys_counter", **{**ARM, "arm_version": "7"}), "unknown"),
        (facts(HYPERV_PAGE, HYPERV_PAGE, kernel="4.12.0"), "fast"),
        (facts(HYPERV_PAGE, HYPERV_PAGE, kernel="3.10.0"), "unknown"),
        (facts(HYPERV_PAGE, HYPERV_PAGE, kernel=None), "unknown"),
        (facts("tod", "tod", architecture="s390x"), "fast"),
        (facts("riscv_clocksource", "riscv_clocksource", architecture="riscv64"), "unknown"),
        (facts(None, ""), "unknown"),
        (facts(None, "", live="vdso"), "fast"),
    ],
)
def test_verdict(record, verdict):
    assert record["verdict"] == verdict


ADVICE = {
    "1": (facts("kvm-clock", "kvm-clock tsc"), "unproven info measure None"),
    "2": (facts("tsc", "xen tsc", log=[XEN_HVM]), "not_persistent warning persist tsc"),
    "2 untrusted": (facts("tsc", "xen tsc", log=[XEN_PV]), "not_persistent warning none None"),
    "2 not tsc": (facts("kvm-clock", "tsc kvm-clock", live="vdso"), "not_persistent warning persist kvm-clock"),
    "2 tool picks another": (
        facts("tsc", "kvm-clock tsc", managers=[Manager("perftune", None)]),
        "not_persistent warning persist tsc",
    ),
    "4": (facts("hpet", "tsc hpet", args="vdso=0"), "vdso_disabled critical boot_args None"),
    "4 hidden": (facts("tsc", "tsc", live=probe("syscall", mapped=False)), "vdso_disabled warning platform None"),
    "5": (
        facts("hpet", "tsc hpet", args="clocksource=tsc clocksource=hpet"),
        "forced_by_boot_arg critical boot_args tsc",
    ),
    "5 old name": (facts("acpi_pm", "tsc acpi_pm", args="clock=pmtmr"), "forced_by_boot_arg critical boot_args tsc"),
    "6": (facts("hpet", "tsc hpet"), "faster_source_available critical switch tsc"),
    "6 first listed": (
        facts("hpet", "kvm-clock tsc hpet", flags=VARIABLE),
        "faster_source_available critical switch kvm-clock",
    ),
    "7": (
        facts("hpet", "hpet", args="no-kvmclock", flags=VARIABLE, log=[KVM, GUESS]),
        "kvmclock_disabled critical boot_args kvm-clock",
    ),
    "8": (facts("hpet", "hpet", args="notsc tsc=reliable"), "tsc_disabled critical boot_args tsc"),
    "8 untrusted": (facts("hpet", "hpet", args="notsc", flags=VARIABLE), "tsc_disabled critical platform None"),
    "9": (facts("hpet", "hpet", log=[WATCHDOG, WARP]), "tsc_out_of_sync critical platform None"),
    "10": (facts("hpet", "hpet", log=[WATCHDOG]), "tsc_demoted critical reboot tsc"),
    "10 still listed": (facts("hpet", "tsc hpet", log=[WATCHDOG]), "tsc_demoted critical reboot tsc"),
    "11 pv": (facts("xen", "xen tsc", log=[XEN_PV], live="syscall"), "paravirt_clock_slow warning platform None"),
    "11 nested pv": (
        facts("xen", "xen tsc", xen_guest_type="PV", dmi_product="HVM domU", live="syscall"),
        "paravirt_clock_slow warning platform None",
    ),
    "11 hyperv": (facts("hyperv_clocksource", "hyperv_clocksource"), "paravirt_clock_slow critical platform None"),
    "12 unwatched": (facts("hpet", "hpet", args="tsc=reliable", log=[WATCHDOG]), "tsc_demoted critical platform None"),
    "12 no cause": (facts("hpet", "hpet", complete=False), "tsc_demoted critical measure None"),
    "13": (
        facts("arch_sys_counter", "arch_sys_counter", log=[ERRATUM], **ARM),
        "counter_erratum warning platform None",
    ),
    "14": (facts("acpi_pm", "hpet acpi_pm", flags="fpu"), "no_fast_source critical platform None"),
    "14 nothing listed": (facts(None, "", live="syscall"), "no_fast_source warning platform None"),
}


@pytest.mark.parametrize(("record", "expected"), ADVICE.values(), ids=ADVICE)
def test_advice(record, expected):
    finding, advice = record["findings"][0], record["advice"]
    assert f"{finding['code']} {finding['severity']} {advice['action']} {advice['target']}" == expected
    assert advice["code"] == finding["code"]
    assert advice["fixable"] == (advice["action"] in ("switch", "persist"))
    assert advice["summary"] in finding["message"]
    assert "None" not in finding["message"]
    assert len(codes(record)) == len(set(codes(record)))


@pytest.mark.parametrize(
    "record",
    [
        facts("kvm-clock", "kvm-clock tsc", live="vdso"),
        facts(HYPERV_PAGE, HYPERV_PAGE, live="vdso", log=["tsc: Marking TSC unstable due to running on Hyper-V"]),
        facts("arch_sys_counter", "arch_sys_counter", live="vdso", **ARM),
        facts("tsc", "xen tsc", args="clocksource=tsc"),
        facts("tsc", "xen tsc", boot_service="tsc"),
        facts("tsc", "xen tsc", managers=[Manager("tuned", "tsc")]),
        facts("tsc", "kvm-clock tsc", managers=[Manager("rpk", None)]),
    ],
)
def test_row_3_changes_nothing(record):
    assert (record["advice"]["action"], record["advice"]["fixable"], codes(record)) == ("none", False, [])
    assert record["advice"]["summary"].startswith("Change nothing")


@pytest.mark.parametrize(
    "record",
    [facts("hpet", "tsc hpet", container=True), facts("tsc", "tsc hpet", args="clocksource=hpet")],
    ids=["container", "boot argument"],
)
def test_what_auto_would_refuse_is_not_fixable(record):
    assert record["advice"]["action"] in ("switch", "persist")
    assert not record["advice"]["fixable"]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (facts("tsc", "tsc", live=probe("vdso", read_ns=900.0)), {"slow_counter": "warning"}),
        (facts("kvm-clock", "kvm-clock", live="vdso", log=[GUESS]), {"tsc_demoted": "info"}),
        (
            facts("kvm-clock", "kvm-clock", live="vdso", log=[WARP]),
            {"tsc_demoted": "info", "tsc_out_of_sync": "warning"},
        ),
        (facts("tsc", "tsc", args="tsc=reliable,nowatchdog"), {"boot_arg_ignored": "warning"}),
        (facts("tsc", "tsc", args="clocksource=tcs"), {"boot_arg_ignored": "warning"}),
        (facts("tsc", "tsc", args="tsc=reliable tsc=noirqtime clocksource.verify_n_cpus=4"), {}),
        (facts("tsc", "tsc", args="tsc=nowatchdog", flags=VARIABLE), {"tsc_unguarded": "info"}),
        (facts("tsc", "tsc", args="tsc=reliable", flags=VARIABLE + " tsc_reliable"), {}),
        (facts("tsc", "tsc", flags=ADJUSTABLE, log=[REPAIR]), {"tsc_repaired_at_boot": "info"}),
        (facts("tsc", "tsc", flags=ADJUSTABLE, args="tsc=reliable"), {"boot_repair_disabled": "info"}),
        (facts("tsc", "tsc", flags=ADJUSTABLE, args="tsc=reliable", sockets=2), {"boot_repair_disabled": "warning"}),
        (facts("xen", "xen", live="vdso", log=[HALTS]), {"tsc_demoted": "info", "tsc_unusable": "info"}),
        (facts("tsc", "tsc", pending={"id": "a"}), {"change_unverified": "warning"}),
        (facts("tsc", "tsc", complete=False), {"log_incomplete": "info"}),
        (facts(None, "", live="vdso"), {"no_clocksource": "info"}),
        (
            facts("tsc", "tsc", live=ClockProbe(Vdso(True, [], "none", {}), None, None, "no build", "no seccomp")),
            {"native_unavailable": "info", "proof_unavailable": "info"},
        ),
    ],
)
def test_added_findings(record, expected):
    assert {finding["code"]: finding["severity"] for finding in record["findings"]} == expected


@pytest.mark.parametrize(
    ("reason", "is_unusable"),
    [
        ("TSC halts in idle", True),
        ("TSC halts in idle states deeper than C2", True),
        ("TSC halt in AMD C1E", True),
        ("cpufreq changes", True),
        ("cpufreq changes on SMP", True),
        ("could not calculate TSC khz", True),
        ("UV BIOS", True),
        ("TSCs unsynchronized", False),
        ("boot parameter", False),
        ("clocksource watchdog", False),
        ("check_tsc_sync_source failed", False),
        ("KVM discovered backwards TSC", False),
        ("running on Hyper-V", False),
    ],
)
def test_each_of_the_kernels_reasons_is_shown_and_understood(reason, is_unusable):
    line = f"tsc: Marking TSC unstable due to {reason}"
    record = facts("hpet", "hpet acpi_pm", log=[line])
    assert [event["line"] for event in record["kernel_log"]["events"]] == [line]
    assert ("tsc_unusable" in codes(record)) == is_unusable


@pytest.mark.parametrize(
    ("record", "hypervisor"),
    [
        (facts("tsc", "tsc kvm-clock", log=["Hypervisor detected: Microsoft HyperV"]), "hyperv"),
        (facts("tsc", "tsc", log=["Hypervisor detected: ACRN"]), "other"),
        (facts("tsc", "tsc kvm-clock", hypervisor_type="xen"), "xen"),
        (facts("tsc", "tsc kvm-clock", dmi_vendor="VMware, Inc."), "kvm"),
        (facts("tsc", "tsc", flags="tsc hypervisor"), "other"),
        (facts("tsc", "tsc"), "none"),
        (facts("tsc", "tsc", flags=""), None),
        (facts("arch_sys_counter", "arch_sys_counter", **ARM), None),
    ],
)
def test_hypervisor(record, hypervisor):
    assert record["platform"]["hypervisor"] == hypervisor


def test_a_tsc_is_not_called_demoted_without_evidence():
    assert facts("hpet", "hpet", flags="")["tsc"]["state"] is None
    assert facts(None, "")["tsc"]["state"] is None


def test_a_slow_hosts_message_has_its_measured_cost():
    assert "1,234 ns" in facts("hpet", "tsc hpet", live=probe("syscall", 1234.0))["findings"][0]["message"]


@pytest.mark.parametrize(
    ("traits", "expected"),
    [
        ({}, True),
        ({"args": "tsc=reliable"}, False),
        ({"args": "tsc=nowatchdog"}, False),
        ({"args": "tsc=nowatchdog", "kernel": "4.18.0"}, None),
        ({"flags": f"{VARIABLE} tsc_reliable"}, False),
        ({"flags": ""}, None),
        ({"flags": ADJUSTABLE}, False),
        ({"flags": ADJUSTABLE, "kernel": "5.10.0"}, None),
        ({"flags": ADJUSTABLE, "sockets": 2, "numa_nodes": 8}, True),
        ({"flags": ADJUSTABLE, "sockets": 2, "numa_nodes": 8, "kernel": "6.12.0"}, False),
        ({"flags": ADJUSTABLE, "sockets": 8, "kernel": "6.12.0"}, True),
        ({"flags": ADJUSTABLE, "args": "tsc=watchdog", "kernel": "7.2.0"}, True),
    ],
)
def test_whether_the_watchdog_runs(traits, expected):
    record = facts("kvm-clock", "kvm-clock tsc", live="syscall", **traits)
    assert record["tsc"]["watchdog"] is expected
    assert expected or "watchdog on" not in str(record)


@pytest.mark.parametrize(
    ("available", "advice"), [("tsc hpet", "clocksource_name=tsc"), ("hpet", "Remove vdso=0 with timekeeping.linux")]
)
def test_the_advice_against_vdso_0_never_pins_a_slow_source(available, advice):
    summary = facts("hpet", available, args="vdso=0")["advice"]["summary"]
    assert (advice in summary, "hpet" in summary) == (True, False)


@pytest.mark.parametrize("error", ["This Python has no ctypes.", "[Errno 12] Cannot allocate memory", "Is it faked?"])
def test_a_finding_that_quotes_an_error_ends_each_sentence_once(error):
    failed = ClockProbe(Vdso(None, None, "none", {}), None, None, error, error)
    record = facts("kvm-clock", "kvm-clock", live=failed, record_error=error)
    assert set(codes(record)) >= {"unproven", "native_unavailable", "proof_unavailable", "record_unreadable"}
    ending = f"{error}." if error[-1].isalpha() else error
    for finding in record["findings"]:
        assert f"{ending} " in f"{finding['message']} "
