"""An image for Secure Boot, with Debian's signed shim and GRUB, and with Debian's SELinux policy.

It also has a TPM in software, and an empty third partition for a LUKS header.
"""

from tests.lab.downloads import apt_for
from tests.lab.images.variant import add_packages, install_bootloader, make_uefi_disk, variant
from tests.lab.packages import SUITE
from tests.lab.tools import run

POLICY = "selinux-policy-default"
TPM_TOOLS = ("cryptsetup-bin", "swtpm", "libtss2-esys-3.0.2-0", "libtss2-rc0", "libtss2-tcti-swtpm0")
LABEL = """
mkdir -p /etc/selinux/default/policy /var/lib/selinux/default
sh /srv/postinst configure || ls /etc/selinux/default/policy/policy.*  # its last step works only under dpkg
setfiles -F -m -e /proc -e /sys /etc/selinux/default/contexts/files/file_contexts /
"""


@variant("uefi", "hardened")
def hardened(directory, root):
    add_packages(root, "grub-efi-amd64-signed", "shim-signed", POLICY, "policycoreutils", "selinux-utils")
    with apt_for(SUITE, installed_in=root) as apt:
        # The lab runs without udev, which would rename eth0.
        apt.unpack([name for name in apt.needed_for(*TPM_TOOLS) if "udev" not in name], root)
        apt.run("sh", "-ec", f'apt-get download {POLICY}; dpkg-deb -I *.deb postinst >"$0"', root / "srv/postinst")
    (root / "boot/efi").mkdir(exist_ok=True)
    # setfiles needs /proc. Labels are plain extended attributes here, and mke2fs copies them.
    run("unshare", "--pid", "--fork", f"--mount-proc={root}/proc", "chroot", root, "sh", "-ec", LABEL)
    empty = directory / "empty.raw"
    run("truncate", "--size=20M", empty)
    make_uefi_disk(root, directory / "disk.raw", None, ("linux", empty))
    empty.unlink()
    install_bootloader(root, directory)
