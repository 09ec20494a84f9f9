"""A package manager that works while an edit or an undo does. tests/lab/test_boot_upgrade.py has the real one."""

import itertools
import os
import subprocess
import sys

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot import packages, transaction
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError

from tests.support.boot import RECORD, TSC, Host, image, live, refusal_of, replace, unpack, write
from tests.support.grub_oracle import observe, snapshot

ORIGINAL = ["root=/dev/vda1", "ro", "quiet", "clocksource=xen", "a=1"]
HOLD_LOCK = "import fcntl, sys; f = open(sys.argv[1], 'w'); fcntl.lockf(f, fcntl.LOCK_EX); print(flush=True); input()"


def with_kernel(directory, family="debian"):
    host = Host(directory, family)
    write(host.root, {"boot/vmlinuz-1": "", "boot/initrd-1": ""})
    host.regenerate()
    return host


def edit(root, target=live):
    return edit_arguments(target(root), TSC, [])


def before_step(monkeypatch, step, action):
    """Do `action` once, just before a write or a look at the package manager's locks. Returns whether it was done."""
    steps, done = itertools.count(), []

    def interrupted(real):
        def call(*arguments):
            if next(steps) == step:
                done.append(action())
            return real(*arguments)

        return call

    monkeypatch.setattr(transaction.Transaction, "write", interrupted(transaction.Transaction.write))
    monkeypatch.setattr(
        transaction.Transaction, "check_unchanged", interrupted(transaction.Transaction.check_unchanged)
    )
    return done


@pytest.mark.parametrize("undo", [False, True])
@pytest.mark.parametrize("family", ["debian", "suse", "redhat"])
def test_upgrade_at_each_step_of_a_menu(family, undo, tmp_path, monkeypatch):
    for step in itertools.count():
        host = with_kernel(tmp_path / str(step), family)

        def upgrade(host=host):
            for name in ("vmlinuz", "initrd"):
                (host.root / f"boot/{name}-1").rename(host.root / f"boot/{name}-2")
            # EL7 copies the default entry, and the others regenerate.
            return replace(host.menu, "-1", "-2") if family == "redhat" else host.regenerate()

        if undo:
            edit(host.root)
        with monkeypatch.context() as patch:
            upgraded = before_step(patch, step, upgrade)
            result = revert_arguments(live(host.root)) if undo else edit(host.root)
        if not upgraded:
            break
        assert (result.changed, result.after) == (True, host.boots()), step
        assert ("/vmlinuz-2 " in host.menu.read_text(), "clocksource=tsc" in host.boots()) == (True, not undo), step
        revert_arguments(live(host.root))
        assert sorted(host.boots()) == sorted(ORIGINAL), step
    assert step >= 4


@pytest.mark.parametrize("undo", [False, True])
def test_upgrade_at_each_step_of_entry_files(undo, tmp_path, monkeypatch):
    for step in itertools.count():
        root = unpack("systemd-boot-cmdline", tmp_path / str(step))
        original = observe(root).lines["next kernel"]

        def upgrade(root=root):
            for entry in root.glob("boot/loader/entries/*"):
                entry.unlink()
            write(
                root, {"boot/loader/entries/new.conf": f"linux /k\noptions {(root / 'etc/kernel/cmdline').read_text()}"}
            )

        if undo:
            edit(root, image)
        with monkeypatch.context() as patch:
            upgraded = before_step(patch, step, upgrade)
            result = revert_arguments(image(root)) if undo else edit(root, image)
        if not upgraded:
            break
        assert observe(root).lines == {"entry new": result.after, "next kernel": result.after}, step
        assert ("clocksource=tsc" in result.after) != undo, step
        revert_arguments(image(root))
        assert observe(root).lines == {"entry new": original, "next kernel": original}, step
    assert step >= 4


def after_each_menu_write(monkeypatch, action):
    def write(self, name, text, real=transaction.Transaction.write):
        real(self, name, text)
        if name.endswith("grub.cfg"):
            action()

    monkeypatch.setattr(transaction.Transaction, "write", write)


def test_files_that_never_settle_leave_the_run_on_record(tmp_path, monkeypatch):
    host = with_kernel(tmp_path)
    menu = host.menu.read_text()
    with monkeypatch.context() as patch:
        after_each_menu_write(patch, lambda: host.menu.write_text(menu))
        with pytest.raises(TimekeepingError, match=r"(?s)grub\.cfg.*They are on record") as failure:
            edit(host.root)
    assert (type(failure.value), failure.value.code) == (TimekeepingError, "busy")
    revert_arguments(live(host.root))
    host.regenerate()
    assert host.boots() == ORIGINAL


@pytest.mark.parametrize("lock", ["var/lib/dpkg/lock-frontend", "var/lib/rpm/.rpm.lock", "var/lib/pacman/db.lck"])
def test_nothing_is_written_while_a_package_manager_runs(lock, tmp_path, monkeypatch):
    host = with_kernel(tmp_path)
    before = snapshot(write(host.root, {lock: ""}))
    command = [sys.executable, "-c", HOLD_LOCK, host.root / lock]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as manager:
        manager.stdout.readline()
        assert edit_arguments(live(host.root, check_mode=True), TSC, []).changed
        with monkeypatch.context() as patch:
            patch.setattr(packages, "TIMEOUT_S", 0)
            with pytest.raises(TimekeepingError, match=lock) as failure:
                edit(host.root)
        assert (failure.value.code, snapshot(host.root)) == ("busy", before)

        def finish(__):
            manager.communicate(b"\n")
            os.unlink(host.root / lock)

        monkeypatch.setattr(packages, "time", type("Time", (), {"monotonic": lambda: 0, "sleep": finish}))
        assert edit(host.root).changed
        assert manager.returncode == 0


def test_zypper_is_waited_for_only_while_it_lives(tmp_path, monkeypatch):
    host = with_kernel(tmp_path)
    monkeypatch.setattr(packages, "TIMEOUT_S", 0)
    write(host.root, {"run/zypp.pid": "4321\n", "proc/4321/comm": "zypper\n"})
    with pytest.raises(TimekeepingError, match=r"zypp\.pid"):
        edit(host.root)
    write(host.root, {"run/zypp.pid": "1234\n"})
    assert edit(host.root).changed


def test_refusal_after_a_second_attempt_says_what_is_left(tmp_path, monkeypatch):
    host = with_kernel(tmp_path)
    theirs = host.menu.read_text().replace("10_linux", "40_custom")
    after_each_menu_write(monkeypatch, lambda: host.menu.write_text(theirs))
    with pytest.raises(TimekeepingError, match="not put back") as failure:
        edit(host.root)
    assert (type(failure.value), failure.value.code) == (TimekeepingError, "default_entry_custom")
    assert (host.menu.read_text(), (host.root / RECORD).exists()) == (theirs, True)
    assert refusal_of(host.root, lambda: edit(host.root)).code == "default_entry_custom"
