"""The audit and the role on each hypervisor, kernel and kind of machine, judged by sysfs and strace."""

import pytest

from tests.lab.evidence import source_and_path
from tests.lab.plays import advice_of, apply_role, audit_and_compare, outcome_of

pytestmark = pytest.mark.slow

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
FOLLOW_THEIR_HYPERVISOR = ("kvm-clock", "hyperv")


def switch_and_undo(ansible, guest, profile):
    hypervisor, slow_source, fast_source, proof_of_platform = SWITCHES[profile]
    guest.switch(slow_source)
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


@pytest.mark.parametrize("profile", [name for name in SWITCHES if name not in FOLLOW_THEIR_HYPERVISOR])
def test_switch_and_undo(profile, lab, ansible):
    switch_and_undo(ansible, lab.start("slow", profile), profile)


@pytest.mark.alone
@pytest.mark.parametrize("profile", FOLLOW_THEIR_HYPERVISOR)
def test_switch_and_undo_and_turn_slow_when_the_hypervisor_leaves_tsc(profile, lab, ansible):
    """KVM then clears kvm-clock's stable bit, or invalidates Hyper-V's TSC page. The source keeps its name."""
    source = SWITCHES[profile][2]

    def scenario(guest):
        assert audit_and_compare(ansible, guest, source, "vdso")["advice"]["target"] is None
        switch_and_undo(ansible, guest, profile)
        guest.switch(source)
        guest.hypervisor.switch("hpet")
        slow = audit_and_compare(ansible, guest, source, "syscall")
        assert advice_of(slow) == ("paravirt_clock_slow", "platform", None, False)
        result = apply_role(ansible, guest, runtime=True)
        assert (outcome_of(result), guest.clocksource) == (("refused", "paravirt_clock_slow"), source)

    lab.run_unless_frozen("inner", profile, scenario)


def test_arm64_is_fast_and_left_alone(lab, ansible):
    guest = lab.start("arm", "arm64")
    facts = audit_and_compare(ansible, guest, "arch_sys_counter", "vdso")
    assert (facts["platform"]["architecture"], facts["tsc"]["state"]) == ("aarch64", "not_applicable")
    assert facts["read_ns"] > 0
    assert outcome_of(apply_role(ansible, guest, runtime=True)) == ("unchanged", "already_fast")
