"""Edits a running host whose EFI partitions proxmox-boot-tool fills. They are not normally mounted.

The tool never runs. It generates straight onto each partition and removes old kernels there, which nothing can undo.
"""

import os
import re
from typing import Dict, List, Optional, Sequence

from .._codes import Code
from .._errors import Refusal, TimekeepingError
from .._root import Root
from .._storage.atomic import make_directories, write_atomically
from .._storage.scratch import scratch_directory
from .bootloader import Bootloader, Preview
from .defaults import Defaults
from .entries import Entries, read_entries
from .entry_loaders import SystemdBoot, systemd_boot_default
from .files import Files, encode
from .grub_loader import GrubMenus
from .history import EditRun
from .lines import FIRST_LINE, Line
from .menu_files import MenuFile
from .system import CMDLINE, System, systemd_boot_variable
from .tools import run_tool
from .transaction import StalePlan, Transaction
from .words import with_keys

PARTITION_LIST = "etc/kernel/proxmox-boot-uuids"
NAME = "proxmox-boot-tool"
_MENU = "grub/grub.cfg"

# Each runs in a mount namespace of its own, so that a kill leaves nothing mounted. $1 is mount, and $2 the device.
_READ = """
"$1" -o ro "$2" partition || "$1" "$2" partition  # read-only fails if it is mounted already
mkdir -p "$3/grub"
for name in loader grub/grub.cfg grub/grubenv; do [ ! -e "partition/$name" ] || cp -R "partition/$name" "$3/$name"; done
[ ! -e partition/grub/grub.cfg.sig ] || : >"$3/grub/grub.cfg.sig"
"""
_WRITE = """
"$1" "$2" partition
staged=$3
shift 3
trap 'rm -f partition/timekeeping.new' EXIT
for name; do
  cp "$staged/$name" partition/timekeeping.new
  sync partition/timekeeping.new
  mv partition/timekeeping.new "partition/$name"
done
sync -f partition/
"""


def open_bootloader(system: System) -> Bootloader:
    partitions = Partitions(system)
    menus = [MenuFile(system, f"{device}/{_MENU}", f"{device}/grub") for device in partitions.devices]
    menus = [menu for menu in menus if menu.text()]
    if menus and not systemd_boot_variable(system.root, "LoaderInfo").startswith("systemd-boot"):
        return ProxmoxGrub(system, partitions, menus)
    return ProxmoxSystemdBoot(system, partitions)


class Partitions:
    """The text files on each partition that is present, named as if its device were their directory."""

    def __init__(self, system: System) -> None:
        self._system = system
        listed = re.findall(r"(?m)^[0-9A-Fa-f]{4}-[0-9A-Fa-f]{4}\b", system.root.text(PARTITION_LIST) or "")
        self.devices = [name for name in (f"dev/disk/by-uuid/{uuid}" for uuid in listed) if system.root.exists(name)]
        if not self.devices:
            raise Refusal(
                f"None of the partitions in /{PARTITION_LIST} is present. Look at `{NAME} status`.",
                Code.DEFAULT_ENTRY_UNKNOWN,
            )
        self.found = self._read()
        system.files.add_unmounted(self.found)

    def write(self, transaction: Transaction) -> None:
        """Writes the staged changes to the partitions. Raises StalePlan if they have changed since they were read."""
        changes = [change for change in self._system.files.changes() if change.name in self.found]
        if self._read() != self.found:
            raise StalePlan(self.devices[0])
        wanted = {change.name: change.after or "" for change in changes}
        transaction.after_roll_back(lambda: self._put_back(wanted))
        self._put(wanted)

    def _put_back(self, written: Dict[str, str]) -> None:
        """Restores each file that still has the text that we wrote.

        Any other file was either never written, or has been refreshed since.
        """
        now = self._read()
        self._put({name: self.found[name] or "" for name, text in written.items() if now.get(name) == text})

    def _put(self, texts: Dict[str, str]) -> None:
        """Writes the texts to the partitions, and reads them back."""
        with scratch_directory() as scratch:
            for name, text in texts.items():
                make_directories(os.path.dirname(f"{scratch}/{name}"))
                write_atomically(f"{scratch}/{name}", encode(text))
            for device in self.devices:
                names = [os.path.relpath(name, device) for name in texts if name.startswith(f"{device}/")]
                if names:
                    self._run(_WRITE, f"Writing to /{device}", scratch, device, names)
        now = self._read()
        for name, text in texts.items():
            if now.get(name) != text:
                raise TimekeepingError(
                    f"/{name} does not hold what was written. Check that partition.", Code.WRITE_FAILED
                )

    def _read(self) -> Dict[str, Optional[str]]:
        """Mounts each partition, and returns the text of its boot files by name. A missing file has None."""
        with scratch_directory() as scratch:
            files = Files(Root(scratch))
            for device in self.devices:
                self._run(_READ, f"Reading /{device}", scratch, device)
                read_entries(files, [device])
                for name in (_MENU, f"{_MENU}.sig", "grub/grubenv", "loader/loader.conf"):
                    files.read(f"{device}/{name}")
        return files.found

    def _run(self, script: str, title: str, scratch: str, device: str, names: Sequence[str] = ()) -> None:
        """Runs a script that mounts `device`, in a mount namespace of its own. `title` names the step in an error."""
        unshare, mount = (self._system.program(name) for name in ("unshare", "mount"))
        if unshare is None or mount is None:
            raise TimekeepingError(f"{title} needs `unshare` and `mount`. Install them.", Code.TOOL_FAILED)
        os.makedirs(f"{scratch}/partition", exist_ok=True)
        arguments = [mount, self._system.root.path(device), device, *names]
        run_tool([unshare, "--mount", "/bin/sh", "-ec", script, "sh", *arguments], title, scratch)


class _OnPartitions(Bootloader):
    name = NAME
    partitions: Partitions

    def write(self, transaction: Transaction) -> None:
        self.partitions.write(transaction)
        super().write(transaction)


class ProxmoxGrub(_OnPartitions, GrubMenus):
    def __init__(self, system: System, partitions: Partitions, menus: List[MenuFile]) -> None:
        super().__init__(system, Defaults(system), menus)
        self.partitions = partitions


class ProxmoxSystemdBoot(_OnPartitions, SystemdBoot):
    def __init__(self, system: System, partitions: Partitions) -> None:
        found = {name: text for name, text in partitions.found.items() if text and "/loader/entries/" in name}
        if not found:
            raise Refusal(
                f"The partitions in /{PARTITION_LIST} have no boot entry. Run `{NAME} refresh` first.",
                Code.DEFAULT_ENTRY_UNKNOWN,
            )
        default = systemd_boot_default(system, found, partitions.devices)
        super().__init__(system, Entries(system, found, default, cmdline_pattern=FIRST_LINE))
        self.partitions = partitions

    def plan_edit(self, run: EditRun) -> Preview:
        line = Line(self.files.read(CMDLINE) or "", FIRST_LINE)  # the tool reads no further
        has_open_quote = line.text.partition("\n")[0].count('"') % 2 == 1
        if not with_keys(line.words(), {"root"}) or has_open_quote:
            raise Refusal(
                f"The first line of /{CMDLINE} must be the whole command line, with root= and with no open quote. "
                "Fix it first.",
                Code.ENTRY_NOT_EDITABLE,
            )
        return super().plan_edit(run)
