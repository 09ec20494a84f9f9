"""Reads a packed sosreport or supportconfig in one pass.

Logs are scanned as they stream by. Only the few small files that the readers want are written to a scratch directory.
"""

import os
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from typing import Any, Dict, Iterator, NamedTuple, Optional, Set

from .._codes import Code
from .._errors import TimekeepingError
from .._root import MAX_TEXT_BYTES, Root, open_regular
from .._storage.scratch import DISK_FULL
from .log_text import read_chunk, unpacked
from .saved_log import SUPPORTCONFIG_FILES, SavedLogs, is_loose, role_of, role_of_named

MAX_ARCHIVE_BYTES = 16 << 30  # unpacked; a large sosreport has 2 GiB
MAX_MEMBERS = 1_000_000  # a large one has 200,000
MAX_KEPT_BYTES = 64 << 20
MAX_KEPT_FILES = 2000
_MAX_HEADER_BYTES = 1 << 20

_HOST_TOP_NAMES = (
    *("proc", "sys", "etc", "var", "usr", "run", "sos_commands", "sos_strings", ".dockerenv"),
    *SUPPORTCONFIG_FILES,
)
_WANTED_FILE = re.compile(
    r"""proc/(?:cmdline|cpuinfo|uptime|1/(?:environ|cgroup)|sys/kernel/(?:osrelease|arch|random/boot_id))
    | sys/devices/system/(?:clocksource/clocksource0/\w+|cpu/(?:present|online)|node/online) | sys/hypervisor/\w*type
    | sys/(?:class|devices/virtual)/dmi/id(?:/(?:sys_vendor|product_name|bios_version))?
    | (?:etc|usr/lib)/(?:os-release|tuned/(?:active_profile|(?:[^/]+/){1,2}[^/]+\.conf|[^/]+\.conf))
    | etc/systemd/system/(?:[^/]+/)?[^/]*(?:clocksource\.service|timekeeping-guard\.\w+)
    | etc/(?:redpanda|scylla\.d)/\w+\.yaml
    | etc/(?:default|sysconfig)/scylla-server | (?:run|var/lib)/timekeeping/\w+\.json
    | \.dockerenv | run/(?:\.containerenv|systemd/container|host/container-manager)
    | sos_commands/(?:kernel/uname_-a|chrony/chronyc_(?:-n_)?(?:tracking|sources|activity)|host/hostnamectl(?:_status)?)
    | sos_commands/(?:systemd/timedatectl|ntp/ntpq_-pn?)""",
    re.VERBOSE,
)


class Member(NamedTuple):
    name: str
    size: int
    content: Any  # a stream, for a regular file
    link: Optional[str] = None


def unpack(path: str, scratch: str, logs: SavedLogs, only_log: Optional[str]) -> None:
    """Reads the archive's logs into `logs`, and writes the other wanted files under `scratch`.

    With `only_log`, no other log is read.
    """
    try:
        with open_regular(path) as file:
            is_zip = file.read(2) == b"PK"
            file.seek(0)
            _extract(_zip_members(file) if is_zip else _tar_members(file), Root(scratch), logs, only_log)
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, tarfile.TarError, zipfile.BadZipFile) as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            raise  # the archive is not at fault
        raise TimekeepingError(
            f"root {path!r} is not a directory, and cannot be read as an archive: {error}. Name a sosreport that is "
            "unpacked, or packed with tar (xz, gz, bz2) or zip. Give a log as kernel_log.",
            Code.BAD_ROOT,
        ) from None


def _extract(members: Iterator[Member], scratch: Root, logs: SavedLogs, only_log: Optional[str]) -> None:
    """Scans the members that are logs, and writes the other wanted members to `scratch`, within the limits."""
    link_targets: Dict[str, str] = {}
    host_directories: Set[str] = set()
    loose_log_directories: Set[str] = set()
    loose_logs = SavedLogs(logs)  # logs at the top count only in an archive that has no other log
    unpacked_bytes = kept_bytes = kept_files = 0
    for count, member in enumerate(members):
        unpacked_bytes += member.size
        _require(unpacked_bytes <= MAX_ARCHIVE_BYTES, f"{MAX_ARCHIVE_BYTES >> 30} GiB unpacked")
        _require(count < MAX_MEMBERS, f"{MAX_MEMBERS:,} members")
        parts = [part for part in member.name.split("/") if part not in ("", ".")]
        # The host's own path begins at a name such as proc or etc, below at most two directories of the archive.
        host_path_start = next((index for index, part in enumerate(parts[:3]) if part in _HOST_TOP_NAMES), None)
        # Without such a name, a file this near the top may be a loose log, as in a copy of /var/log.
        if host_path_start is None and len(parts) <= 3:
            host_path_start = len(parts) - 1
        if host_path_start is None or ".." in parts:
            continue
        host_directory = "/".join(parts[:host_path_start])
        path_in_host = _original_name("/".join(parts[host_path_start:]))
        role = None
        if not only_log:
            role = role_of(path_in_host)
        elif path_in_host == only_log:
            role = role_of_named(path_in_host)
        if not (role or _WANTED_FILE.fullmatch(path_in_host)):
            continue
        is_loose_log = bool(role) and is_loose(path_in_host)
        if is_loose_log:
            loose_log_directories.add(host_directory)
        else:
            host_directories.add(host_directory)
        _require_one_host(host_directories)
        kept_files += 1
        _require(kept_files <= MAX_KEPT_FILES, f"{MAX_KEPT_FILES:,} logs and configuration files")
        if role and member.content:
            is_tail = member.name.endswith(".tailed")
            destination = loose_logs if is_loose_log else logs
            destination.read_if_possible(member.content, member.size, path_in_host, role, is_tail)
        elif member.link is not None and not role:
            # A hard link names its target from the top of the archive, but `scratch` starts at the host's directory.
            has_host_prefix = member.link.startswith(f"/{host_directory}/") and host_directory
            link_targets[path_in_host] = member.link[len(host_directory) + 1 :] if has_host_prefix else member.link
        elif member.content and not role:
            kept_bytes += member.size
            _require(member.size <= MAX_TEXT_BYTES, f"{MAX_TEXT_BYTES >> 20} MiB in {path_in_host}")
            _require(kept_bytes <= MAX_KEPT_BYTES, f"{MAX_KEPT_BYTES >> 20} MiB of configuration files")
            with open(_prepare_path(scratch, path_in_host), "wb") as file:
                file.write(read_chunk(member.content, member.size))
    if loose_logs.logs and not logs.logs:
        _require_one_host(host_directories | loose_log_directories)
        logs.logs = loose_logs.logs
        logs.files = {**loose_logs.files, **logs.files}
    # Links are made last, so that no file is written through one. Root follows them only within the directory.
    for path_in_host, target in link_targets.items():
        if target and not os.path.lexists(_prepare_path(scratch, path_in_host)):
            os.symlink(target, _prepare_path(scratch, path_in_host))


def _require_one_host(host_directories: Set[str]) -> None:
    if len(host_directories) > 1:
        raise ValueError(f"it holds more than one host ({', '.join(sorted(name or '.' for name in host_directories))})")


def _prepare_path(scratch: Root, name: str) -> str:
    """Returns the file's path under `scratch`, and creates its directory."""
    directory = scratch.path(posixpath.dirname(name))
    os.makedirs(directory, exist_ok=True)
    return os.path.join(directory, posixpath.basename(name))


def _original_name(name: str) -> str:
    """Returns the name of the log that a `.tailed` file belongs to. Any other name is returned as it is.

    sos keeps the end of a log that is too large under sos_strings, and puts a symlink in its place.
    """
    match = re.fullmatch(r"sos_strings/\w+/(?:var\.log\.(.+)|(journalctl.+))\.tailed", name)
    if match is None:
        return name
    return f"var/log/{match.group(1)}" if match.group(1) else f"sos_commands/logs/{match.group(2)}"


def _require(within: bool, limit: str) -> None:
    """Raises unless `within` is true. `limit` words the limit that the archive exceeds."""
    if not within:
        raise TimekeepingError(
            f"The archive holds more than {limit}, which is the limit. If it is a real report, unpack it and name the "
            "directory as root.",
            Code.TOO_LARGE,
        )


class _LimitedStream:
    """A stream that raises past its `allowance`, since tarfile reads an extended header whole, whatever its size."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.allowance = _MAX_HEADER_BYTES

    def read(self, size: int) -> bytes:
        data = read_chunk(self._stream, size)
        self.allowance -= len(data)
        _require(self.allowance >= 0, f"{_MAX_HEADER_BYTES >> 20} MiB in one header")
        return data


def _tar_members(file: Any) -> Iterator[Member]:
    stream: Any = _LimitedStream(unpacked(file))
    archive: Any
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for info in iter(archive.next, None):
            archive.members.clear()  # tarfile would keep every header in memory
            stream.allowance = info.size + _MAX_HEADER_BYTES
            link = None
            if info.issym():
                link = info.linkname
            elif info.islnk():
                link = f"/{posixpath.normpath(info.linkname)}"
            yield Member(info.name, info.size, archive.extractfile(info) if info.isreg() else None, link)


def _zip_members(file: Any) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        for info in archive.infolist():
            # Python unpacks the other methods without a bound on memory.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("only zip's usual method, deflate, is supported")
            name = info.filename.replace("\\", "/")
            with archive.open(info) as content:
                if stat.S_ISLNK(info.external_attr >> 16):
                    yield Member(name, 0, None, content.read(4096).decode("utf-8", "replace"))
                else:
                    yield Member(name, info.file_size, None if name.endswith("/") else content)
