"""Undoes edits in files that no longer boot the host, since somebody has changed its bootloader or its settings."""

import os
import re
from typing import AbstractSet, List, Optional, Pattern, Sequence, Set

from .._errors import Refusal
from .bootloader import Bootloader, Preview
from .defaults import Defaults
from .detect import check_boot_is_mounted, detect
from .entries import Entries, read_entries
from .entry_loaders import EntryLoader
from .grub_loader import GrubMenus
from .history import EditRun
from .menu_files import MenuFile
from .system import BOOT_PARTITIONS, GRUB_DEFAULTS, System

_MENU_LINE = re.compile(r"(.*/grub\.cfg):.*")
_ENTRY = re.compile(r"(.*/loader/entries)/[^/]*")
_ENVIRONMENT = re.compile(r"(.*/grubenv)")


class Undetected(Bootloader):
    """Stands in for a bootloader that `detect` now refuses. Only the places on record are undone."""

    def __init__(self, system: System, undone: Sequence[EditRun], refusal: Refusal) -> None:
        super().__init__(system)
        menus = _on_record(undone, _MENU_LINE)
        if menus:
            self.name = "grub"
        elif GRUB_DEFAULTS in undone[0].places:
            self.name = "grub-bls"
        else:
            self.name = "systemd-boot"
        self.boot_file = min(_boot_files(undone), default=GRUB_DEFAULTS)
        self._refusal = refusal

    def default_words(self) -> Optional[List[str]]:
        return None

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        raise self._refusal

    def plan_edit(self, run: EditRun) -> Preview:
        raise self._refusal

    def plan_undo(self, undone: Sequence[EditRun], kept: List[EditRun]) -> Preview:
        return Preview(None, [f"The files on record are restored, but what boots now is unknown. {self._refusal}"])


def detect_for_undo(system: System, undone: Sequence[EditRun]) -> Bootloader:
    """Returns the bootloader for an undo, or `Undetected` if `detect` refuses the system.

    The refusal is raised only if a place on record is out of reach, as on a partition that is not mounted.
    """
    try:
        return detect(system)
    except Refusal as refusal:
        boot_files = _boot_files(undone)
        if not boot_files or not all(map(system.root.exists, boot_files)):
            raise
        check_boot_is_mounted(system, has_boot_files=True)
        return Undetected(system, undone, refusal)


def plan_undo(loader: Bootloader, undone: Sequence[EditRun], kept: List[EditRun]) -> Preview:
    """Stages the undo in the bootloader's own files, and in every other place on record."""
    preview = loader.plan_undo(undone, kept)
    system = loader.system
    if loader.defaults is None and any(GRUB_DEFAULTS in run.places for run in undone):
        loader.defaults = Defaults(system)
        loader.defaults.undo(undone)
    own_menus = loader.menus if isinstance(loader, GrubMenus) else []
    menus = _menu_files(system, _on_record(undone, _MENU_LINE) - set(own_menus))
    if menus and loader.defaults is not None:
        # The defaults are undone already. The old ones would only decide the blanks in a menu that no longer boots.
        GrubMenus(system, loader.defaults, menus).undo_lines(undone, loader.defaults.settings())
    notes: List[str] = []
    if _on_record(undone, _ENTRY) and not isinstance(loader, EntryLoader):
        readers = _menu_files(system, _on_record(undone, _ENVIRONMENT))
        entries = Entries(system, read_entries(system.files, BOOT_PARTITIONS), "", readers)
        entries.undo(undone, loader.defaults)
        notes = entries.release_cmdline(undone, kept)
        menus += readers
    loader.menus = [*loader.menus, *(menu.name for menu in menus)]
    return preview._replace(notes=[*preview.notes, *notes])


def _on_record(undone: Sequence[EditRun], pattern: Pattern[str]) -> Set[str]:
    """Returns the first group of `pattern` for each recorded place that matches it."""
    matches = (pattern.fullmatch(place) for run in undone for place in run.places)
    return {match.group(1) for match in matches if match}


def _boot_files(undone: Sequence[EditRun]) -> Set[str]:
    """Returns the menus, environment blocks and directories of entry files that the runs have edited."""
    return {name for pattern in (_MENU_LINE, _ENTRY, _ENVIRONMENT) for name in _on_record(undone, pattern)}


def _menu_files(system: System, names: Set[str]) -> List[MenuFile]:
    """Returns the menu in the directory of each file."""
    directories = sorted({os.path.dirname(name) for name in names if system.files.exists(name)})
    return [MenuFile(system, f"{directory}/grub.cfg", directory) for directory in directories]
