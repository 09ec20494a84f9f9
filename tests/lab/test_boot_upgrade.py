"""dpkg replaces the default kernel while kernel_args works. The guest must still boot, with the right words."""

import itertools

import pytest

from tests.support.boot import TSC
from tests.support.boot_guest import PYTHON, copy_module_utils, kernel_args, running_words

pytestmark = [pytest.mark.system, pytest.mark.alone]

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
from module_utils._boot import editor, generator, transaction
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

generator.generate = interrupted(generator.generate)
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


def with_kernel_package(lab, profile):
    guest = lab.start("upgraded", profile)
    guest.put("/usr/local/bin/upgrade-kernel", UPGRADE.encode(), 0o755)
    guest.ssh("upgrade-kernel")
    return guest


def booted_version(guest):
    return guest.ssh(r"grep -o '[-\\]9\.[0-9]*' /proc/cmdline | head -1 | cut -d. -f2")


@pytest.mark.slow
def test_upgrade_that_ends_while_the_generator_runs(lab, ansible):
    guest = with_kernel_package(lab, "invariant")
    guest.put("/etc/grub.d/99_upgrade", b'#!/bin/sh -e\nrm "$0"\nenv -i PATH="$PATH" upgrade-kernel >&2\n', 0o755)
    result = kernel_args(ansible, guest, add=TSC)
    assert (result["failed"], result["changed"], result["notes"]) == (False, True, [])
    guest.reboot()
    assert (booted_version(guest), running_words(guest)) == ("2", result["after"])
    assert set(TSC) <= set(result["after"])


@pytest.mark.slow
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
                guest.reboot()
                assert (upgrades[-1], booted_version(guest)) == ("[0]", guest.ssh("cat /var/tmp/version"))
                assert sorted(running_words(guest)) == expected, (action, step)
        if upgrades == ["[]", "[]"]:
            break
    assert step >= 5
