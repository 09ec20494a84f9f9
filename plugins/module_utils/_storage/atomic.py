"""File writes that a crash leaves either complete or not made at all."""

import contextlib
import errno
import os
import re
import stat
from typing import Dict, Iterator, Union

_PREFIX = ".timekeeping-"
_TEMPORARY = re.compile(re.escape(_PREFIX) + r"([0-9]{1,7})-\w+\Z")
# These sign the old content, so they must not be copied.
_CONTENT_SIGNATURES = ("security.ima", "security.evm")


def write_atomically(path: str, content: bytes, mode: int = 0o644) -> None:
    """Replace the file at `path`, which must be resolved already. `mode` is for a new file.

    An existing file keeps its mode, owner and extended attributes, the SELinux label and ACL among them.
    """
    try:
        _replace(path, content, mode)
    except OSError as error:  # "No space left" would name no file, and others only the temporary one
        raise OSError(error.errno, error.strerror, path) from None


def _replace(path: str, content: bytes, mode: int) -> None:
    directory = os.path.dirname(path)
    _remove_leftovers(directory)
    # Not tempfile, whose imports would be a tenth of a round of the guard.
    temporary = os.path.join(directory, f"{_PREFIX}{os.getpid()}-{os.urandom(6).hex()}")
    descriptor = os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW, 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if os.path.exists(path):
                _copy_metadata(path, descriptor)
            else:
                with _ignoring(errno.EPERM, errno.ENOTSUP):  # on vfat the mount decides the mode
                    os.fchmod(descriptor, mode)
            os.fsync(descriptor)
            os.replace(temporary, path)
            os.fsync(descriptor)  # vfat keeps size and first cluster in the directory entry, which is new now
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
    sync_directory(directory)


def make_directories(path: str) -> None:
    """New ones are readable by all, whatever the umask, since an audit without root reads our records."""
    path = os.path.abspath(path)
    if not os.path.isdir(path):
        make_directories(os.path.dirname(path))
        os.makedirs(path, exist_ok=True)
        with _ignoring(errno.EPERM, errno.ENOTSUP):
            os.chmod(path, 0o755)


def remove_durably(path: str) -> None:
    _remove_leftovers(os.path.dirname(path))
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
        sync_directory(os.path.dirname(path))


def sync_directory(directory: str) -> None:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with _ignoring(errno.EINVAL):  # some network and FUSE file systems cannot
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _copy_metadata(source: str, copy: int) -> None:
    """Sets only what differs: on vfat nothing does, and any attempt would fail.

    The copy is a descriptor, since the directory's owner could put a symlink in the place of its name.
    """
    old, new = os.stat(source), os.stat(copy)
    # Only root can give a file away. Another user who may replace it becomes its owner, as with `sed -i`.
    beyond_user = () if os.geteuid() == 0 else (errno.EPERM, errno.EACCES)
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        with _ignoring(*beyond_user):
            os.chown(copy, old.st_uid, old.st_gid)
    wanted, inherited = _attributes(source), _attributes(copy)
    for name in inherited.keys() - wanted.keys():
        if name == "system.posix_acl_access":
            os.removexattr(copy, name)
    for name, value in wanted.items():
        if inherited.get(name) != value:
            with _ignoring(*beyond_user):
                os.setxattr(copy, name, value)
    if os.stat(copy).st_mode != old.st_mode:
        os.chmod(copy, stat.S_IMODE(old.st_mode))


def _attributes(path: Union[str, int]) -> Dict[str, bytes]:
    if hasattr(os, "listxattr"):  # a macOS controller writes reports with this
        with _ignoring(errno.ENOTSUP):
            return {name: os.getxattr(path, name) for name in os.listxattr(path) if name not in _CONTENT_SIGNATURES}
    return {}


def _remove_leftovers(directory: str) -> None:
    """The temporary files of killed runs. A name holds its writer's process id, so a live writer's file stays."""
    with contextlib.suppress(OSError):
        for name in os.listdir(directory):
            writer = _TEMPORARY.match(name)
            if writer and not _is_running(int(writer.group(1))):
                os.unlink(os.path.join(directory, name))


def _is_running(process_id: int) -> bool:
    try:
        os.kill(process_id, 0)
    except OSError as error:
        return error.errno != errno.ESRCH
    return True


@contextlib.contextmanager
def _ignoring(*numbers: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in numbers:
            raise
