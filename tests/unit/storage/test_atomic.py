"""What an atomic write keeps, and what it clears away."""

import errno
import os
import stat
import struct
import subprocess

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._storage.atomic import remove_durably, write_atomically


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    return tmp_path / "file"


def test_mode_is_the_old_files_or_else_the_given_one(path):
    path.chmod(0o440)
    for target, mode in ((path, 0o440), (path.with_name("new"), 0o604)):
        write_atomically(str(target), b"new", 0o604)
        assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", mode)


@pytest.mark.system
def test_owner_label_and_attributes_stay_and_no_acl_is_inherited(path):
    os.chown(path, 12, 34)
    path.chmod(0o2750)
    attributes = {"security.selinux": b"system_u:object_r:bootloader_etc_t:s0\0", "user.note": b"kept"}
    for name, value in attributes.items():
        os.setxattr(path, name, value)
    entries = [(0x01, 7, 0), (0x02, 7, 99), (0x04, 5, 0), (0x10, 7, 0), (0x20, 5, 0)]  # user 99 may write
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    os.setxattr(path.parent, "system.posix_acl_default", acl)

    write_atomically(str(path), b"new")
    assert (path.stat().st_uid, path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)) == (12, 34, 0o2750)
    assert {name: os.getxattr(path, name) for name in os.listxattr(path)} == attributes


def test_file_system_that_keeps_no_metadata(path, monkeypatch):
    """As on vfat: all files have one mode and owner, and no call can change them."""

    def failing(number):
        def call(*__):
            raise OSError(number, os.strerror(number))

        return call

    path.chmod(0o600)
    for name in ("chmod", "fchmod", "chown"):
        monkeypatch.setattr(os, name, failing(errno.EPERM))
    monkeypatch.setattr(os, "listxattr", failing(errno.ENOTSUP))
    for target in (path, path.with_name("new")):
        write_atomically(str(target), b"new")
        assert target.read_bytes() == b"new"


@pytest.mark.parametrize("action", [lambda path: write_atomically(path, b""), remove_durably])
def test_only_a_dead_writers_leftover_is_removed(action, path):
    with subprocess.Popen(["true"]) as ended:
        pass
    names = [f".timekeeping-{ended.pid}-abc", f".timekeeping-{os.getppid()}-abc", ".timekeeping-notes"]
    for name in names:
        path.with_name(name).touch()
    action(str(path))
    assert [path.with_name(name).exists() for name in names] == [False, True, True]


@pytest.mark.system
def test_a_member_of_the_group_who_is_not_the_owner_keeps_the_group(path):
    os.chown(path, 12, 34)
    path.parent.chmod(0o777)
    if not (child := os.fork()):
        try:
            os.chdir(path.parent)
            os.setgroups([34])
            os.setgid(56)
            os.setuid(78)
            write_atomically(f"./{path.name}", b"new")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert (path.read_bytes(), path.stat().st_uid, path.stat().st_gid) == (b"new", 78, 34)
