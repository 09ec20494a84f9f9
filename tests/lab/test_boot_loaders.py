"""kernel_args on real bootloaders in unusual states, each proved by a reboot."""

import pytest

from tests.support.boot import TSC
from tests.support.boot_guest import kernel_args, running_words

pytestmark = pytest.mark.slow

# Debian's GRUB, dressed as EL7 is: no generator of that name, and a word that only the menu has.
AS_EL7 = r"""
rm /etc/os-release; printf 'ID=centos\nVERSION_ID=7\n' >/etc/os-release; ln -s grub /boot/grub2
sed -i '/^\s*linux\s/s/$/  clocksource=hpet LANG=C/' /boot/grub/grub.cfg
"""
AS_KIWI = r"sed -i -e '1i set linux=linux' -e 's/^\(\s*\)linux\s/\1$linux /' /boot/grub/grub.cfg"
WHOLE_MENU_ON_EFI = """
grub-install --target=x86_64-efi --removable --no-nvram --efi-directory=/boot/efi --boot-directory=/boot/efi
cp /boot/grub/grub.cfg /boot/efi/grub
"""
# As on Proxmox, the EFI partition is listed and not mounted.
AS_PROXMOX = """
umount /boot/efi; mkdir -p /dev/disk/by-uuid; ln -sf /dev/vda2 /dev/disk/by-uuid/AAAA-0001
echo AAAA-0001 >/etc/kernel/proxmox-boot-uuids
"""
CHECKSUMS = "find /boot /etc/default -name 'grub*' -type f -o -name '*.cfg' | sort | xargs cksum"


def without_deployment(words):
    return [word for word in words if not word.startswith("ostree=")]


@pytest.mark.parametrize(
    ("profile", "setup"),
    [("invariant", AS_EL7), ("invariant", AS_KIWI), ("uefi-grub", WHOLE_MENU_ON_EFI)],
    ids=["el7", "kiwi", "whole-menu-on-efi"],
)
def test_unusual_menu_is_edited_and_restored(lab, ansible, profile, setup):
    guest = lab.start("unusual", profile)
    guest.ssh(f"set -e; {setup}")
    original = guest.ssh(CHECKSUMS)
    result = kernel_args(ansible, guest, add=TSC)
    assert result["changed"], result
    guest.reboot()
    assert running_words(guest) == result["after"]
    assert sorted(result["after"]) == sorted([*TSC, *(word for word in result["before"] if word != "clocksource=hpet")])
    assert kernel_args(ansible, guest, revert=True)["after"] == result["before"]
    assert guest.ssh(CHECKSUMS) == original


def test_ostree_keeps_the_words_through_an_upgrade(lab, ansible):
    guest = lab.start("ostree", "ostree")
    original = without_deployment(running_words(guest))
    preview = kernel_args(ansible, guest, "--check", add=TSC)
    result = kernel_args(ansible, guest, add=TSC)
    assert (result["bootloader"], result["reboot_required"]) == ("ostree", True)
    assert without_deployment(result["after"]) == without_deployment(preview["after"])

    guest.ssh("ostree admin deploy lab")
    guest.reboot()
    assert without_deployment(running_words(guest)) == without_deployment(result["after"])
    assert not kernel_args(ansible, guest, add=TSC)["changed"]

    # For a deployment that is not the booted one, even this release of ostree can use its own tool.
    guest.ssh("ostree admin deploy lab")
    assert kernel_args(ansible, guest, revert=True)["reboot_required"]
    guest.reboot()
    assert without_deployment(running_words(guest)) == original


def test_partition_that_is_not_mounted_is_edited_as_on_proxmox(lab, ansible):
    guest = lab.start("proxmox", "systemd-boot")
    guest.ssh(f"set -e; {AS_PROXMOX}")
    result = kernel_args(ansible, guest, add=TSC)
    assert (result["bootloader"], "clocksource=hpet" in result["before"]) == ("proxmox-boot-tool", True)
    assert "vda2" not in guest.ssh("cat /proc/mounts")
    guest.reboot()
    assert running_words(guest) == result["after"]
    assert set(TSC) <= set(result["after"])

    guest.ssh(f"set -e; {AS_PROXMOX}")
    assert kernel_args(ansible, guest, revert=True)["after"] == result["before"]
    guest.reboot()
    assert running_words(guest) == result["before"]


def test_kernel_that_the_hypervisor_loads_is_refused(lab, ansible):
    guest = lab.start("dom0", "xen")
    result = kernel_args(ansible, guest, add=TSC)
    assert (result["code"], "was not started from" in result["msg"]) == ("unsupported_bootloader", True)
