"""Scratch roots for kernel_args: images from the cases, and hosts whose generator runs against the scratch root."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import Target
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root

from tests.support import grub_oracle

TESTS = Path(__file__).parents[1]
CASES, MENU_CASES = (
    {path.stem: grub_oracle.load(path) for path in sorted((TESTS / "cases" / kind).glob("*.yml"))}
    for kind in ("grub", "menus")
)
TSC = ["clocksource=tsc", "tsc=reliable"]
RECORD = "var/lib/timekeeping/kernel_args.json"
DEFAULTS = "etc/default/grub"
DROP_IN = "etc/default/grub.d/zz-timekeeping.cfg"
RELEASES = {"debian": "ID=debian\n", "redhat": 'ID=centos\nID_LIKE="rhel fedora"\n', "suse": "ID=sles\nID_LIKE=suse\n"}
MORE_RELEASES = {"arch": "ID=arch\n", "azure": "ID=azurelinux\n", "openeuler": 'ID="openEuler"\n'}

# Sources the defaults as the real one does. The system tests run the real one.
GENERATOR = r"""#!/bin/sh -e
cd {root}
echo run >>../generator.log
for script in etc/default/grub {drop_ins}; do [ ! -e "$script" ] || . "./$script"; done
kernel=$(ls boot | grep ^vmlinuz | tail -1)
initrd=$(ls boot | grep "^initrd${{kernel#vmlinuz}}" || true)
cat >"$2" <<END
set default="${{GRUB_DEFAULT:-0}}"
### BEGIN /etc/grub.d/10_linux ###
menuentry 'Linux' --id simple {{
  linux /${{kernel:-vmlinuz}} root=/dev/vda1 ro $GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT
  ${{initrd:+initrd /$initrd}}
}}
END
"""


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(os.fsencode(content))
    return root


def install(path, script):
    write(path.parent, {path.name: script})
    path.chmod(0o755)


def refusal_of(root, action):
    """The refusal that `action` raises, having touched nothing."""
    before = grub_oracle.snapshot(root)
    with pytest.raises(Refusal) as refusal:
        action()
    assert grub_oracle.snapshot(root) == before
    return refusal.value


def efi_variable(name, value, guid="4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"):
    content = value if isinstance(value, bytes) else f"{value}\0".encode("utf-16-le")
    return {f"sys/firmware/efi/efivars/{name}-{guid}": b"\6\0\0\0" + content}


def unpack(name, root):
    grub_oracle.unpack({**CASES, **MENU_CASES}[name], root)
    return root


def with_defaults(root, family, defaults):
    return write(root, {"etc/os-release": {**RELEASES, **MORE_RELEASES}[family], DEFAULTS: defaults})


def image(root, check_mode=False):
    return Target(Root(str(root)), live=False, check_mode=check_mode)


def live(root, check_mode=False):
    return Target(Root(str(root)), live=True, check_mode=check_mode)


def replace(path, old, new):
    content = path.read_bytes()
    assert old.encode() in content
    path.write_bytes(content.replace(old.encode(), new.encode()))


class Host:
    """A booted GRUB host in `directory`/root."""

    def __init__(self, directory, family="debian", defaults='GRUB_CMDLINE_LINUX_DEFAULT="quiet clocksource=xen a=1"\n'):
        self.directory = directory
        self.root = with_defaults(directory / "root", family, defaults)
        grub = "grub" if family in ("debian", "arch") else "grub2"
        self.menu = self.root / f"boot/{grub}/grub.cfg"
        self.generator = self.root / f"usr/sbin/{grub}-mkconfig"
        drop_ins = "etc/default/grub.d/*.cfg" if family in ("debian", "arch") else ""
        install(self.generator, GENERATOR.format(root=shlex.quote(str(self.root)), drop_ins=drop_ins))
        self.menu.parent.mkdir(parents=True)
        self.regenerate()
        self.reboot()

    def regenerate(self):
        subprocess.run([self.generator, "-o", self.menu], check=True)
        (self.directory / "generator.log").write_text("")

    def boots(self):
        line = next(line for line in self.menu.read_text().splitlines() if line.split()[:1] == ["linux"])
        return line.split()[2:]

    def reboot(self):
        write(self.root, {"proc/cmdline": " ".join(["BOOT_IMAGE=/vmlinuz", *self.boots()]) + "\n"})

    def generator_runs(self):
        return len((self.directory / "generator.log").read_text().splitlines())


PARTITIONS = ["dev/disk/by-uuid/AAAA-0001", "dev/disk/by-uuid/AAAA-0002"]
REFRESH = {
    "grub": "mkdir -p $each/grub; usr/sbin/grub-mkconfig -o $each/grub/grub.cfg",
    "systemd-boot": "mkdir -p $each/loader/entries; echo 'default proxmox-*' >$each/loader/loader.conf\n"
    "printf 'options  %s\\nlinux /k\\n' \"$(head -1 etc/kernel/cmdline)\" >$each/loader/entries/proxmox-6.conf",
}
MOUNT = '#!/bin/sh\n[ "$1" != -o ] || shift 2\nrm -rf "$2"\nln -s "$1" "$2"\n'


class Proxmox(Host):
    """Directories stand for its partitions, of which a third is missing."""

    def __init__(self, directory, loader):
        super().__init__(directory)
        self.loader = loader
        files = {
            "etc/kernel/proxmox-boot-uuids": "AAAA-0001\nAAAA-0002\nAAAA-0003\n",
            "etc/kernel/cmdline": " ".join(self.boots()) + "\nignored clocksource=pit\n",
            **(efi_variable("LoaderInfo", "systemd-boot 252") if loader == "systemd-boot" else {}),
        }
        write(self.root, files)
        install(self.root / "usr/bin/unshare", '#!/bin/sh\nshift\nexec "$@"\n')
        install(self.root / "usr/bin/mount", MOUNT)
        self._tool = self.root / "usr/sbin/proxmox-boot-tool"
        loop = f"for each in {' '.join(PARTITIONS)}; do {REFRESH[loader]}; done"
        install(self._tool, f"#!/bin/sh -e\ncd {shlex.quote(str(self.root))}\n{loop}\n")
        self.refresh()

    def refresh(self):
        subprocess.run([self._tool, "refresh"], check=True)

    def entries(self):
        pattern = "grub/grub.cfg" if self.loader == "grub" else "loader/entries/*"
        return [next((self.root / partition).glob(pattern)) for partition in PARTITIONS]
