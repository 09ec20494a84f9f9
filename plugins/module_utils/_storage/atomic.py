"""File writes that a crash leaves either complete or not made at all."""

import contextlib
import errno
import os
import re
import stat
from typing import BinaryIO, Dict, Iterable, Iterator, Mapping, Tuple, Union

_PREFIX = ".timekeeping-"
_TEMPORARY = re.compile(re.escape(_PREFIX) + r"([0-9]{1,7})-\w+\Z")
# These sign the old content, so they must not be copied.
_CONTENT_SIGNATURES = ("security.ima", "security.evm")


def write_atomically(path: str, content: bytes, mode: int = 0o644, durable: bool = True) -> None:
    """Replaces the file at `path`, which must be resolved already. `mode` is for a new file.

    An existing file keeps its mode, owner and extended attributes, the SELinux label and ACL among them. Without
    `durable`, the write does not wait for the disk, and a crash may lose it.
    """
    write_together({path: [content]}, mode, durable)


def write_together(contents: Mapping[str, Iterable[bytes]], mode: int = 0o644, durable: bool = True) -> None:
    """Writes several files, each as `write_atomically` does.

    No file is replaced until every new one is on disk, so a full disk leaves no mix of old and new.
    """
    directories = {os.path.dirname(path) for path in contents}
    for directory in directories:
        _remove_leftovers(directory)
    drafts: Dict[str, Tuple[str, int]] = {}
    path = ""
    try:
        with contextlib.ExitStack() as open_files:
            for path, pieces in contents.items():
                temporary = os.path.join(os.path.dirname(path), f"{_PREFIX}{os.getpid()}-{os.urandom(6).hex()}")
                descriptor = os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW, 0o600)
                drafts[path] = temporary, descriptor
                _fill(open_files.enter_context(os.fdopen(descriptor, "wb")), pieces, path, mode)
                if durable:
                    os.fsync(descriptor)
            for path, (temporary, descriptor) in drafts.items():
                os.replace(temporary, path)
                if durable:  # vfat keeps size and first cluster in the directory entry, which is new now
                    os.fsync(descriptor)
        if durable:
            for directory in directories:
                sync_directory(directory)
    except BaseException as error:
        for temporary, __ in drafts.values():
            with contextlib.suppress(OSError):
                os.unlink(temporary)
        if isinstance(error, OSError):  # "No space left" would name no file, and others only the temporary one
            raise OSError(error.errno, error.strerror, path) from None
        raise


def _fill(draft: BinaryIO, pieces: Iterable[bytes], path: str, mode: int) -> None:
    """Writes the content to a temporary file, and gives it the metadata of `path`, or `mode` if that is new."""
    draft.writelines(pieces)
    draft.flush()
    if os.path.exists(path):
        _copy_metadata(path, draft.fileno())
    else:
        with _ignoring(errno.EPERM, errno.ENOTSUP):  # on vfat the mount decides the mode
            os.fchmod(draft.fileno(), mode)


def make_directories(path: str) -> None:
    """Makes a directory and its parents.

    New directories are readable by all, whatever the umask, since an audit without root reads our records.
    """
    path = os.path.abspath(path)
    if not os.path.isdir(path):
        make_directories(os.path.dirname(path))
        os.makedirs(path, exist_ok=True)
        with _ignoring(errno.EPERM, errno.ENOTSUP):
            os.chmod(path, 0o755)


def remove_durably(path: str) -> None:
    """Deletes a file if it exists, and waits until the deletion is on disk."""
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
    """Gives `copy` the owner, the extended attributes and the mode of `source`.

    It sets only what differs: on vfat nothing does, and any attempt would fail. `copy` is a descriptor, since the
    directory's owner could replace its name with a symlink.
    """
    old = os.stat(source)
    new = os.stat(copy)
    # Only root can give a file away. Another user who may replace it becomes its owner, as with `sed -i`.
    tolerated_errors = () if os.geteuid() == 0 else (errno.EPERM, errno.EACCES)
    if old.st_gid != new.st_gid:  # in a call of its own, since any member of a group may set that group
        with _ignoring(*tolerated_errors):
            os.chown(copy, -1, old.st_gid)
    if old.st_uid != new.st_uid:
        with _ignoring(*tolerated_errors):
            os.chown(copy, old.st_uid, -1)
    wanted = _attributes(source)
    inherited = _attributes(copy)
    for name in inherited.keys() - wanted.keys():
        # The new file may have inherited an ACL from its directory, which the old file did not have.
        if name == "system.posix_acl_access":
            os.removexattr(copy, name)
    for name, value in wanted.items():
        if inherited.get(name) != value:
            with _ignoring(*tolerated_errors):
                os.setxattr(copy, name, value)
    if os.stat(copy).st_mode != old.st_mode:
        os.chmod(copy, stat.S_IMODE(old.st_mode))


def _attributes(path: Union[str, int]) -> Dict[str, bytes]:
    if hasattr(os, "listxattr"):  # a macOS controller writes reports with this
        with _ignoring(errno.ENOTSUP):
            return {name: os.getxattr(path, name) for name in os.listxattr(path) if name not in _CONTENT_SIGNATURES}
    return {}


def _remove_leftovers(directory: str) -> None:
    """Deletes the temporary files of killed runs. A name has its writer's process id, so a live one's stays."""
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
    """Suppresses an OSError that has one of these errno values."""
    try:
        yield
    except OSError as error:
        if error.errno not in numbers:
            raise
