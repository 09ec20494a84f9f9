"""dpkg replaces the default kernel after kernel_args, or while it works. The guest must boot with the right words."""

import itertools

import pytest

from tests.support.boot import DROP_IN, RECORD, TESTS, TSC
from tests.support.boot_guest import PYTHON, copy_module_utils, kernel_args, running_words

pytestmark = pytest.mark.slow

# Each run installs the next version of a kernel package, which deletes the last. Debian's own hooks write the entries.
UPGRADE = r"""#!/bin/sh -e
number=$(($(cat /var/tmp/version 2>/dev/null || echo 0) + 1))
cd "$(mktemp -d)"
mkdir -p package/DEBIAN package/boot
for name in vmlinuz initrd.img; do cp "/boot/$name-$(uname -r)" "package/boot/$name-9.$number"; done
printf '%s\n' 'Package: kernel' "Version: $number" 'Architecture: all' 'Maintainer: lab' 'Description: kernel' \
  >package/DEBIAN/control
cat >package/DEBIAN/postinst <<END
#!/bin/sh -e
[ ! -e /etc/kernel/postrm.d/zz-systemd-boot ] || /etc/kernel/postrm.d/zz-systemd-boot 9.$((number - 1))
run-parts --exit-on-error --regex ^zz- --arg 9.$number --arg /boot/vmlinuz-9.$number /etc/kernel/postinst.d
END
chmod 755 package/DEBIAN/postinst
dpkg-deb -Znone --build package >/dev/null
until dpkg --install package.deb >log 2>&1; do
  grep -q 'lock' log || { cat log >&2; exit 1; }
  touch /var/tmp/kept-out
  sleep 1
done
echo $number >/var/tmp/version
rm -rf "$PWD" /var/tmp/kept-out
"""

# Starts the upgrade just before the given step. It goes on when that has ended, or when dpkg has been kept out.
INTERRUPTED = """
import itertools, os, subprocess, sys, time
from module_utils._boot import editor, transaction
from module_utils._root import Root

steps, upgrades = itertools.count(), []

def interrupted(real):
    def call(*arguments):
        if next(steps) == int(sys.argv[2]):
            upgrades.append(subprocess.Popen(["upgrade-kernel"]))
            while upgrades[0].poll() is None and not os.path.exists("/var/tmp/kept-out"):
                time.sleep(0.2)
        return real(*arguments)
    return call

for name in ("exclusive", "write"):
    setattr(transaction.Transaction, name, interrupted(getattr(transaction.Transaction, name)))
editor.journal.flush = interrupted(editor.journal.flush)

target = editor.Target(Root("/"), live=True)
if sys.argv[1] == "undo":
    editor.revert_arguments(target)
else:
    editor.edit_arguments(target, ["clocksource=tsc", "tsc=reliable"], [])
print([upgrade.wait() for upgrade in upgrades])
"""
# The words of the newest kernel's entry, in GRUB's menu or in its file.
NEXT_WORDS = r"""
version=9.$(cat /var/tmp/version)
sed -sn -e "s/^\s*linux\s.*vmlinuz-$version\s//p" /boot/grub/grub.cfg -e 's/^options\s//p' \
  /boot/efi/loader/entries/*-$version.conf 2>/dev/null | head -1
"""
BOOTED_STEP = 2  # between two writes
KERNEL_LINES = r"grep -E '^\s*(linux|module2?|multiboot2?)\s' /boot/grub/grub.cfg"


def with_kernel_package(lab, profile, files=None):
    guest = lab.start("upgraded", profile)
    for name, content in (files or {}).items():
        guest.put(f"/{name}", content)
    guest.put("/usr/local/bin/upgrade-kernel", UPGRADE.encode(), 0o755)
    guest.ssh("upgrade-kernel")
    return guest


def booted_version(guest):
    return guest.ssh(r"grep -o '[-\\]9\.[0-9]*' /proc/cmdline | head -1 | cut -d. -f2")


def check_through_an_upgrade(guest, words):
    """The package's hook runs update-grub, which changes no word of the menu. The new kernel boots with these."""
    version = int(guest.ssh("cat /var/tmp/version"))
    expected = guest.ssh(KERNEL_LINES).replace(f"-9.{version}", f"-9.{version + 1}").split()
    guest.ssh("upgrade-kernel")
    assert (guest.ssh(KERNEL_LINES).split(), f"/boot/vmlinuz-9.{version + 1}" in expected) == (expected, True)
    guest.reboot()
    assert running_words(guest) == words


@pytest.mark.parametrize("profile", ["invariant", "xen-grub"])
def test_edit_and_undo_last_through_an_upgrade(lab, ansible, profile):
    guest = with_kernel_package(lab, profile)
    original = running_words(guest)
    assert ("placeholder" in original) == (profile == "xen-grub")
    after = kernel_args(ansible, guest, add=TSC)["after"]
    assert sorted(after) == sorted([*original, *TSC])
    check_through_an_upgrade(guest, after)

    assert kernel_args(ansible, guest, revert=True)["after"] == original
    check_through_an_upgrade(guest, original)


def test_edit_upgrade_reset_defaults_second_run_and_undo_end_in_the_first_command_line(lab, ansible):
    guest = with_kernel_package(lab, "invariant")
    original = running_words(guest)
    kernel_args(ansible, guest, add=TSC)
    guest.ssh("upgrade-kernel")
    guest.ssh(f"rm /{DROP_IN}")  # as configuration management does with a file that it does not know
    assert kernel_args(ansible, guest, add=TSC)["changed"]
    guest.reboot()
    assert (booted_version(guest), sorted(running_words(guest))) == ("2", sorted([*original, *TSC]))

    assert kernel_args(ansible, guest, revert=True)["notes"] == []
    assert [word for word in guest.ssh(KERNEL_LINES).split() if word in TSC] == []
    guest.reboot()
    assert (booted_version(guest), running_words(guest)) == ("2", original)


@pytest.mark.parametrize("release", ["first_release", "second_release", "third_release"])
def test_earlier_releases_edit_and_its_undo_last_through_an_upgrade(lab, ansible, release):
    """Those releases wrote these files. The first upgrade here generates the menu that went with them."""
    files = TESTS / "fixtures" / release / "boot/debian-lab"
    guest = with_kernel_package(lab, "invariant", {name: (files / name).read_bytes() for name in (DROP_IN, RECORD)})
    original = running_words(guest)
    result = kernel_args(ansible, guest, revert=True)
    assert (sorted(result["before"]), result["after"]) == (sorted([*original, *TSC, "nosmt"]), original)
    check_through_an_upgrade(guest, original)


@pytest.mark.parametrize("profile", ["invariant", "systemd-boot"])
def test_upgrade_at_each_step_of_an_edit_and_an_undo(lab, profile):
    guest = with_kernel_package(lab, profile)
    copy_module_utils(guest)
    original = running_words(guest)
    edited = sorted([*(word for word in original if word != "clocksource=hpet"), *TSC])
    for step in itertools.count():
        upgrades = []
        for action, expected in (("edit", edited), ("undo", sorted(original))):
            output = guest.ssh(f"{PYTHON} - {action} {step}", stdin=INTERRUPTED.encode())
            upgrades.append(output.splitlines()[-1])
            if upgrades[-1] != "[]":
                assert (upgrades[-1], sorted(guest.ssh(NEXT_WORDS).split())) == ("[0]", expected), (action, step)
            if step == BOOTED_STEP:
                guest.reboot()
                assert booted_version(guest) == guest.ssh("cat /var/tmp/version")
                assert sorted(running_words(guest)) == expected, action
        if upgrades == ["[]", "[]"]:
            break
    assert step >= 4  # the lock, two files and the flush
