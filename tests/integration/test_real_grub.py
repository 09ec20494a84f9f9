"""kernel_args with Debian's own GRUB tools, and on file systems that really are full or read-only.

The generator runs chrooted into a scratch root, and every mount is in a namespace that ends with its process.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import CASES, DEFAULTS, TSC, Host, image, live, unpack, write
from tests.support.controller import COLLECTIONS, matrix_bin
from tests.support.grub_oracle import grub_words, snapshot

pytestmark = pytest.mark.system

CHROOTED_GENERATOR = r"""#!/bin/sh -e
if [ -z "$INSIDE" ]; then INSIDE=1 exec unshare --mount --propagation private "$0" "$@"; fi
cd {root}
mount --bind -o ro /usr usr
mount --bind /dev/null dev/null
mount --bind "$(dirname "$2")" output
mount --bind stubs/grub-probe usr/sbin/grub-probe
mount --bind stubs/grub-mkrelpath usr/bin/grub-mkrelpath
exec chroot . /usr/sbin/grub-mkconfig -o "/output/$(basename "$2")"
"""
PROBE = """#!/bin/sh
case "$*" in *=device*) echo /dev/vda1 ;; *=fs) echo ext2 ;; esac
"""


@pytest.fixture(autouse=True)
def _needs_root_and_grub():
    if os.geteuid() != 0 or not os.path.exists("/usr/sbin/grub-mkconfig"):
        pytest.skip("needs root, and the package grub-common")


def debian_host(root, case, more_defaults=""):
    """Only the two programs that look at real disks are stand-ins."""
    unpack(case, root)
    programs = {
        "usr/sbin/grub-mkconfig": CHROOTED_GENERATOR.format(root=shlex.quote(str(root))),
        "stubs/grub-probe": PROBE,
        "stubs/grub-mkrelpath": '#!/bin/sh\necho "$1"\n',
    }
    kernels = {f"boot/{name}-6.1.0-{n}-amd64": "x" for name in ("vmlinuz", "initrd.img") for n in (9, 26)}
    write(root, {**programs, **kernels, "dev/null": "", "output/.keep": "", "boot/grub/.keep": ""})
    write(root, {DEFAULTS: (root / DEFAULTS).read_text() + f"\nGRUB_TERMINAL=console\n{more_defaults}"})
    for name in programs:
        (root / name).chmod(0o755)
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    shutil.copytree("/etc/alternatives", root / "etc/alternatives", symlinks=True)
    (root / "etc/grub.d").mkdir()
    for script in ("00_header", "10_linux", "40_custom", "41_custom"):
        shutil.copy(f"/etc/grub.d/{script}", root / "etc/grub.d")
    return regenerate(root)


def regenerate(root):
    subprocess.run([root / "usr/sbin/grub-mkconfig", "-o", root / "boot/grub/grub.cfg"], check=True)
    return root


def linux_lines(root):
    lines = [line.split(None, 2) for line in (root / "boot/grub/grub.cfg").read_text().splitlines()]
    return [(line[1], grub_words(line[2])) for line in lines if line[:1] == ["linux"]]


@pytest.mark.parametrize("case", ["debian-stock", "debian-grub-escapes", "debian-double-dash", "ubuntu-named-dropin"])
def test_every_entry_gets_the_words_and_revert_restores_the_menu(case, tmp_path):
    root = debian_host(tmp_path, case)
    original = snapshot(root)
    rehearsal = edit_arguments(live(root, check_mode=True), CASES[case].args, [])
    result = edit_arguments(live(root), CASES[case].args, [])
    assert result == rehearsal
    lines = linux_lines(root)
    assert [word.strip('"') for word in result.after] == lines[0][1]
    assert [[word for word in words if word.startswith(("clocksource", "tsc"))] for __, words in lines] == [TSC] * 5
    assert linux_lines(regenerate(root)) == lines
    assert not edit_arguments(live(root), CASES[case].args, []).changed
    revert_arguments(live(root))
    assert snapshot(root) == original


def test_saved_default_in_a_submenu(tmp_path):
    root = debian_host(tmp_path, "debian-stock", "GRUB_DEFAULT=saved\n")
    saved = "1>Debian GNU/Linux, with Linux 6.1.0-9-amd64 (recovery mode)"
    subprocess.run(["grub-editenv", root / "boot/grub/grubenv", "set", f"saved_entry={saved}"], check=True)
    assert (
        edit_arguments(live(root), TSC, []).after
        == linux_lines(root)[-1][1]
        == ["root=/dev/vda1", "ro", "single", *TSC]
    )


def test_new_kernel_is_undone_too_and_a_word_of_default_stays_out_of_its_recovery_entry(tmp_path):
    root = debian_host(tmp_path, "debian-stock", 'GRUB_CMDLINE_LINUX_DEFAULT="quiet clocksource=xen notsc"\n')
    edit_arguments(live(root), TSC, ["notsc"])
    regenerate(write(root, {f"boot/{name}-6.1.0-27-amd64": "x" for name in ("vmlinuz", "initrd.img")}))
    revert_arguments(live(root))
    undone = linux_lines(root)
    assert undone == linux_lines(regenerate(root))
    assert ["clocksource=xen" in words for __, words in undone] == [True, *[True, False] * 3]


def test_dom0s_lines_are_edited_and_undone_as_the_generator_writes_them(tmp_path):
    root = debian_host(tmp_path, "debian-stock", 'GRUB_DEFAULT="Debian GNU/Linux, with Xen hypervisor"\n')
    shutil.copy("/etc/grub.d/20_linux_xen", root / "etc/grub.d")
    configs = {f"boot/config-6.1.0-{n}-amd64": "CONFIG_XEN_DOM0=y\n" for n in (9, 26)}
    menu = regenerate(write(root, {**configs, "boot/xen-4.17-amd64.gz": "x"})) / "boot/grub/grub.cfg"
    original = menu.read_text()
    after = edit_arguments(live(root), TSC, []).after
    assert (after[0], [word for word in after if word in TSC]) == ("placeholder", TSC)
    edited = menu.read_text()
    regenerate(root)
    assert menu.read_text() == edited
    revert_arguments(live(root))
    assert menu.read_text() == original


def test_grub_editenv_reads_the_edited_block(tmp_path):
    root = unpack("el8-kernelopts", tmp_path)
    editenv = ["grub-editenv", root / "boot/grub2/grubenv"]
    subprocess.run([*editenv, "set", r"kernelopts=root=/x memmap=1G\$2 clocksource=xen", "z=a\nb"], check=True)
    before = subprocess.run([*editenv, "list"], check=True, capture_output=True, text=True).stdout
    edit_arguments(image(root), TSC, [])
    after = subprocess.run([*editenv, "list"], check=True, capture_output=True, text=True).stdout
    assert after == before.replace("clocksource=xen", " ".join(TSC))


EDIT = """
import json, sys
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import Target, edit_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root
outcomes = []
for check_mode in (True, False):
    try:
        outcomes.append(edit_arguments(Target(Root(sys.argv[1]), True, check_mode), ["clocksource=tsc"], []).changed)
    except TimekeepingError as error:
        outcomes.append(error.code)
print(json.dumps(outcomes))
"""


def edit_on_small_boot(host, prepare, python=sys.executable):
    """What check mode and then a real run give with /boot on a tmpfs, whose content is copied out afterwards."""
    script = f"""
        cp -a root/boot saved; mount -t tmpfs -o size=64k none root/boot; cp -a saved/. root/boot
        {prepare}
        "$0" -B -c "$1" root
        cp -a root/boot result; umount root/boot; rm -rf root/boot result/filler; mv result root/boot
    """
    done = subprocess.run(
        ["unshare", "--mount", "--propagation", "private", "sh", "-ec", script, python, EDIT],
        cwd=host.directory,
        env={**os.environ, "PYTHONPATH": str(COLLECTIONS)},
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("prepare", "code"),
    [("mount -o remount,ro root/boot", "read_only"), ("cat /dev/zero >root/boot/filler || true", "no_space")],
)
def test_boot_that_cannot_be_written(prepare, code, tmp_path):
    host = Host(tmp_path)
    before = snapshot(host.root)
    assert (edit_on_small_boot(host, prepare), snapshot(host.root)) == ([code, code], before)


@pytest.mark.parametrize("python", ["python-3.6", "python-3.13"])
def test_running_host_on_the_oldest_and_newest_python(python, tmp_path):
    host = Host(tmp_path)
    assert edit_on_small_boot(host, "", matrix_bin(python) / "python") == [True, True]
    assert "clocksource=tsc" in host.boots()
