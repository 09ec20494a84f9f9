"""Tells this installation's entry files from those of a snapshot, or of another system that shares /boot."""

import re
from typing import Dict, List, NamedTuple, Optional, Sequence, Set

from .._host.cmdline import value_of
from . import entry_order, mounts, running
from .system import System
from .words import with_keys


class RootFileSystem(NamedTuple):
    device: str  # as in UUID=1234 or /dev/sda2
    subvolume: str  # of btrfs; empty for the default one

    @property
    def notation(self) -> str:
        """Returns how the device is named, such as "UUID" or "path". Names in two notations may mean one device."""
        return self.device.partition("=")[0] if "=" in self.device else "path"


def own_entries(
    system: System, entries: Dict[str, str], arguments: Dict[str, List[str]], default: str, sources: Sequence[List[str]]
) -> List[str]:
    """Returns the names of those `entries` that boot this installation.

    `arguments` has what each gives the kernel, and `sources` the lines from which this system makes new entries.
    """
    # boom names a snapshot's entry by a hash of its text, so after an edit boom would no longer recognize it.
    names = [name for name, text in entries.items() if not re.search(r"(?m)^#OsIdentifier:", text)]
    roots = {name: root_of(system, arguments[name]) for name in names}
    our_roots = _own_roots(system, sources)
    if our_roots.isdisjoint(roots.values()):  # no entry has a root that is known to be ours, so the default decides
        if default not in names:
            return names
        our_roots = {roots[default]}
    elif not _is_comparable(roots.get(default), our_roots):
        # The default entry names its root in another notation, so that may be our device too.
        our_roots.add(roots.get(default))
    return [name for name in names if roots[name] is None or roots[name] in our_roots]


def of_other_machines(system: System, entries: Dict[str, str]) -> List[str]:
    """Returns the entries with another machine id, as on a shared EFI partition.

    If no entry has our machine id, the entries came with the image, and none is returned.
    """
    our_machine_id = system.root.text("etc/machine-id")
    ids = {name: entry_order.field(text, "machine-id") for name, text in entries.items()}
    if not our_machine_id or our_machine_id not in ids.values():
        return []
    return [name for name, found in ids.items() if found not in ("", our_machine_id)]


def root_of(system: System, words: Sequence[str]) -> Optional[RootFileSystem]:
    """Returns the file system that a kernel with these arguments mounts as its root, or None without root=."""
    devices = with_keys(words, {"root"})
    flags = with_keys(words, {"rootflags"})
    if not devices:
        return None
    options = value_of(flags[-1]) if flags else ""
    return _root_file_system(system, value_of(devices[-1]), options)


def _own_roots(system: System, sources: Sequence[List[str]]) -> Set[Optional[RootFileSystem]]:
    """Returns this system's root file system, as each of the running kernel, `sources` and fstab names it."""
    booted = running.running_words(system.root) if system.live else []
    roots = {root_of(system, words) for words in (booted, *sources)} - {None}
    device = mounts.fstab(system.root).get("/")
    if device:
        roots.add(_root_file_system(system, device, mounts.fstab_options(system.root).get("/", "")))
    return roots


def _is_comparable(root: Optional[RootFileSystem], others: Set[Optional[RootFileSystem]]) -> bool:
    """Returns whether `root` has the notation of one of `others`, so that another name means another device."""
    return root is not None and any(other and other.notation == root.notation for other in others)


def _root_file_system(system: System, device: str, options: str) -> RootFileSystem:
    subvolume = re.search(r"(?:^|,)subvol=/?([^,]*)", options)
    return RootFileSystem(_canonical_device(system, device), subvolume.group(1) if subvolume else "")


def _canonical_device(system: System, device: str) -> str:
    """Returns a canonical name for a device.

    A running host resolves the name to the device file. In an image, only different spellings of one name can be
    unified.
    """
    path = mounts.device_file(device)
    if system.live and system.root.exists(path):
        return "/" + system.root.path(path)[len(system.root.directory) :].lstrip("/")
    link = re.fullmatch(r"dev/disk/by-(\w+)/(.*)", path)
    if link:
        return f"{link.group(1)}={link.group(2)}".upper()
    volume = re.fullmatch(r"dev/(?!mapper/)([^/]+)/([^/]+)", path)
    if volume:  # the device mapper doubles each dash in the names of a volume group and its volume
        return "/dev/mapper/" + "-".join(name.replace("-", "--") for name in volume.groups())
    return device
