"""The audit and the role on each hypervisor, kernel and kind of machine, judged by sysfs and strace."""

import time

import pytest

from tests.lab.evidence import source_and_path
from tests.lab.plays import advice_of, apply_role, audit_and_compare, outcome_of
from tests.lab.waiting import wait_until

pytestmark = pytest.mark.alone

TSC_PAGE = "hyperv_clocksource_tsc_page"

# profile: (its hypervisor, a slow source, the fast one, a command that succeeds only on that platform)
SWITCHES = {
    "kvm-clock": ("kvm", "acpi_pm", "kvm-clock", "! grep -q nonstop_tsc /proc/cpuinfo"),
    "kvm-clock-unstable": ("kvm", "kvm-clock", "tsc", "grep -q nonstop_tsc /proc/cpuinfo"),
    "hyperv": ("hyperv", "hyperv_clocksource_msr", TSC_PAGE, "dmesg | grep -q 'detected: Microsoft Hyper-V'"),
    "xen-pvh": ("xen", "xen", "tsc", "grep -qx PVH /sys/hypervisor/guest_type"),
    "xen-hvm": ("xen", "xen", "tsc", "grep -qx HVM /sys/hypervisor/guest_type"),
    "kernel-5.10": ("other", "hpet", "tsc", "uname -r | grep -q '^5[.]10[.]'"),
    "kernel-newest": ("other", "hpet", "tsc", "dpkg --compare-versions $(uname -r) ge 7"),
    "8-cpus": ("other", "hpet", "tsc", "test $(nproc) = 8"),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("profile", "hypervisor", "source"),
    [("kvm-clock", "kvm", "kvm-clock"), ("hyperv", "hyperv", TSC_PAGE)],
    ids=["kvm-clock", "hyperv"],
)
def test_guest_turns_slow_when_its_hypervisor_leaves_tsc(profile, hypervisor, source, lab, ansible):
    """KVM then clears kvm-clock's stable bit, or invalidates Hyper-V's TSC page. The source keeps its name."""
    lab.run_unless_frozen("inner", profile, lambda guest: turn_slow(ansible, guest, hypervisor, source))


def turn_slow(ansible, guest, hypervisor, source):
    fast = audit_and_compare(ansible, guest, source, "vdso")
    assert (fast["platform"]["hypervisor"], fast["advice"]["action"]) == (hypervisor, "none")

    guest.hypervisor.switch("hpet")
    slow = audit_and_compare(ansible, guest, source, "syscall")
    assert advice_of(slow) == ("paravirt_clock_slow", "platform", None, False)
    result = apply_role(ansible, guest, runtime=True)
    assert (outcome_of(result), guest.clocksource) == (("refused", "paravirt_clock_slow"), source)


@pytest.mark.slow
@pytest.mark.parametrize("profile", SWITCHES)
def test_switch_and_undo(profile, lab, ansible):
    hypervisor, slow_source, fast_source, proof_of_platform = SWITCHES[profile]
    guest = lab.start("slow", profile, clocksource=slow_source)
    guest.ssh(proof_of_platform)
    slow = audit_and_compare(ansible, guest, slow_source, "syscall")
    assert slow["platform"]["hypervisor"] == hypervisor
    assert advice_of(slow) == ("faster_source_available", "switch", fast_source, True)

    # In an inner guest, or with more vCPUs than cores, the warp test gets too few hand-offs to conclude.
    result = apply_role(ansible, guest, runtime=True, accept_inconclusive=True)
    assert (outcome_of(result), result["after"]["verdict"]) == (("changed", "switched"), "fast")
    assert source_and_path(guest) == (fast_source, "vdso")

    result = apply_role(ansible, guest, state="absent", accept_inconclusive=True)
    assert outcome_of(result) == ("changed", "reverted")
    assert source_and_path(guest) == (slow_source, "syscall")


@pytest.mark.slow
def test_arm64_is_fast_and_left_alone(lab, ansible):
    guest = lab.start("arm", "arm64")
    facts = audit_and_compare(ansible, guest, "arch_sys_counter", "vdso")
    assert (facts["platform"]["architecture"], facts["tsc"]["state"]) == ("aarch64", "not_applicable")
    assert facts["read_ns"] > 0
    assert outcome_of(apply_role(ansible, guest, runtime=True)) == ("unchanged", "already_fast")


@pytest.mark.slow
def test_tsc_at_a_wrong_rate(lab, ansible):
    guest = lab.start("hasty", "wrong-rate")

    def uptime():
        return float(guest.ssh("cat /proc/uptime").split()[0])

    # This machine's interval encloses the guest's, so no delay can make a right clock look fast.
    started, guest_started = time.monotonic(), uptime()
    wait_until(
        lambda: uptime() - guest_started > 1.15 * (time.monotonic() - started) + 1,
        "the guest's clock to gain 15% on this machine's",
        interval_s=2,
    )
    audit_and_compare(ansible, guest, "tsc", "vdso")
