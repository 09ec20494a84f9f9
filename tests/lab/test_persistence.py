"""The role's boot arguments and their undo, under each bootloader, both proved by a reboot."""

import pytest

from tests.lab.evidence import boot_files, running_arguments, source_and_path
from tests.lab.plays import advice_of, apply_role, audit_and_compare, outcome_of

pytestmark = pytest.mark.slow

# On a busy machine the warp test may be inconclusive. A failed one still refuses.
SETTINGS = {"reboot": True, "reboot_timeout": 900, "accept_inconclusive": True}
OURS = {"clocksource=hpet", "clocksource=tsc", "tsc=reliable"}


def persist_and_undo(ansible, guest):
    """The guest has booted with clocksource=hpet."""
    arguments, files, first_boot = running_arguments(guest), boot_files(guest), guest.boot_id
    slow = audit_and_compare(ansible, guest, "hpet", "syscall")
    assert advice_of(slow) == ("forced_by_boot_arg", "boot_args", "tsc", False)

    result = apply_role(ansible, guest, name="tsc", persist=True, **SETTINGS)
    assert (outcome_of(result), result["reboot_required"]) == (("changed", "persisted"), False)
    fixed_arguments, second_boot = running_arguments(guest), guest.boot_id
    assert second_boot != first_boot
    assert [word for word in fixed_arguments if word.startswith("clocksource=")] == ["clocksource=tsc"]
    assert [word for word in fixed_arguments if word not in OURS] == [word for word in arguments if word not in OURS]
    assert (source_and_path(guest), result["after"]["verdict"]) == (("tsc", "vdso"), "fast")

    result = apply_role(ansible, guest, state="absent", **SETTINGS)
    assert (outcome_of(result), result["reboot_required"]) == (("changed", "reverted"), False)
    assert guest.boot_id != second_boot
    assert source_and_path(guest) == ("hpet", "syscall")
    return (arguments, files), (running_arguments(guest), boot_files(guest))


@pytest.mark.parametrize("profile", ["grub-entries", "systemd-boot"])
def test_uefi_bootloader(profile, lab, ansible):
    """GRUB's generated menu on UEFI is in test_hardened.py."""
    guest = lab.start("uefi", profile)
    guest.ssh("test -d /sys/firmware/efi")
    before, after = persist_and_undo(ansible, guest)
    assert after == before


def test_ostree(lab, ansible):
    """ostree renames its entry files with each deployment, so only the arguments are compared."""
    guest = lab.start("ostree", "ostree")
    (arguments_before, __), (arguments_after, __) = persist_and_undo(ansible, guest)
    assert sorted(arguments_after) == sorted(arguments_before)
