"""Runs that are killed, that cannot write, or that meet another run."""

import errno
import itertools
import os
import signal

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError

from tests.support.boot import CASES, TSC, Host, image, live, unpack
from tests.support.grub_oracle import judge, observe, snapshot

ROOTS = ["debian", "redhat", "el8-kernelopts", "no-cmdline-file"]


def make(kind, directory):
    if kind in ("debian", "redhat"):
        return live(Host(directory, kind).root), directory / "root"
    root = unpack("el9-drifted" if kind == "no-cmdline-file" else kind, directory / "root")
    if kind == "no-cmdline-file":
        (root / "etc/kernel/cmdline").unlink()
    return image(root), root


def edit(target):
    return edit_arguments(target, TSC, [])


def start(action):
    child = os.fork()
    if child == 0:
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return child


def wait(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def killed_at(step, action, target):
    """Run `action` in a child that gets SIGKILL at a step: before or after a rename, or after a deletion."""

    def doomed():
        steps = itertools.count()

        def die_if_due():
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        def replace(*paths, real=os.replace):
            die_if_due()
            real(*paths)
            die_if_due()

        def unlink(path, real=os.unlink, **options):
            real(path, **options)
            if str(path).startswith(target.root.directory):
                die_if_due()

        os.replace, os.unlink = replace, unlink
        action(target)

    status = wait(start(doomed))
    assert status in (0, -signal.SIGKILL)
    return status != 0


def files(root):
    """Without the scratch generator, which names its own root."""
    return {name: state for name, state in snapshot(root).items() if not name.startswith("usr/sbin/")}


def settled(root):
    return {name: state for name, state in files(root).items() if ".timekeeping-" not in name}


@pytest.mark.parametrize("kind", ROOTS)
@pytest.mark.parametrize(
    ("killed", "following"), [(edit, edit), (edit, revert_arguments), (revert_arguments, revert_arguments)]
)
def test_killed_at_each_write(kind, killed, following, tmp_path):
    target, root = make(kind, tmp_path / "whole")
    original = files(root)
    edit(target)
    edited = files(root)

    for step in itertools.count():
        target, root = make(kind, tmp_path / str(step))
        if killed is revert_arguments:
            edit(target)
        if not killed_at(step, killed, target):
            break
        for name, state in settled(root).items():
            assert name.startswith("var/") or state in (original.get(name), edited.get(name)), (step, name)
        assert settled(root).keys() >= original.keys()

        following(target)
        if following is edit:
            assert files(root) == edited, step
            revert_arguments(target, last=True)
        assert settled(root) == original, step
    assert step >= 4


@pytest.mark.parametrize("kind", ["debian", "no-cmdline-file"])
@pytest.mark.parametrize(("retry", "undone"), [(None, "killed"), ("retry", "retry"), ("retry", "killed")])
def test_killed_run_is_undone_whole_by_either_id(kind, retry, undone, tmp_path):
    for step in range(1, 5):
        target, root = make(kind, tmp_path / str(step))
        original = files(root)
        assert killed_at(step, lambda target: edit_arguments(target, TSC, [], "killed"), target)
        if retry:
            edit_arguments(target, TSC, [], retry)
        assert revert_arguments(target, run_id=undone).changed
        assert settled(root) == original, step


@pytest.mark.parametrize("kind", ROOTS)
@pytest.mark.parametrize("action", [edit, revert_arguments])
def test_disk_full_at_each_write(kind, action, tmp_path, monkeypatch):
    target, root = make(kind, tmp_path)
    if action is revert_arguments:
        edit(target)
    before = snapshot(root)
    for step in itertools.count():
        steps, code = itertools.count(), None

        def fsync(__, steps=steps, step=step):
            if next(steps) == 2 * step:  # a write syncs three times, so this hits each kind in turn
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                action(target)
                break
            except TimekeepingError as error:
                code = error.code
        assert (code, snapshot(root)) == ("no_space", before), step
    assert step >= 3


def test_failed_rollback_keeps_the_record(tmp_path, monkeypatch):
    target, root = make("el9-bls", tmp_path)
    original = snapshot(root)
    renames = itertools.count()

    def replace(*paths, real=os.replace):
        if next(renames) >= 3:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        real(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        with pytest.raises(TimekeepingError) as failure:
            edit(target)
    assert failure.value.code == "rollback_failed"
    assert revert_arguments(target).changed
    assert snapshot(root) == original


def test_runs_at_once_lose_no_edit(tmp_path):
    target, root = make("el9-bls", tmp_path)
    original = snapshot(root)
    words = [f"option{number}=1" for number in range(4)]
    children = [start(lambda word=word: edit_arguments(target, [word], [])) for word in words + TSC]
    assert [wait(child) for child in children] == [0] * 6
    assert all(set(words) <= set(line) for line in observe(root).lines.values())
    revert_arguments(target, keys=[word.partition("=")[0] for word in words])
    assert judge(CASES["el9-bls"], root) == []
    revert_arguments(target)
    assert snapshot(root) == original
