"""Works out which Boot Loader Specification entry a bootloader boots by default."""

import fnmatch
import os
import re
from typing import List, Mapping, Tuple


def field(entry: str, name: str) -> str:
    """Returns the value of the first field `name` in an entry's text, or ""."""
    found = re.search(rf"(?m)^[ \t]*{name}[ \t]+(.*\S)", entry)
    return found.group(1) if found else ""


def grub_order(entries: Mapping[str, str]) -> List[str]:
    """Returns the names of the entries in GRUB's order: the highest version in the file name first."""
    return sorted(entries, key=lambda name: [version_key(part) for part in _id(name).rsplit("-", 2)], reverse=True)


def grub_names(name: str, entry: str) -> List[str]:
    """Returns the id and the title by which GRUB's `default` can name an entry, besides its position."""
    return [each for each in (_id(name), field(entry, "title")) if each]


def grub_default(entries: Mapping[str, str], default: str) -> str:
    """Returns the entry that `default` names by position, id or title, or else the first entry."""
    ordered = grub_order(entries)
    for position, name in enumerate(ordered):
        if default in (str(position), *grub_names(name, entries[name])):
            return name
    return ordered[0]


def systemd_boot_default(entries: Mapping[str, str], pattern: str) -> str:
    """Returns the first entry that matches `pattern` in systemd-boot's order, or else the first of all.

    Entries with a sort-key come first, ordered by that key and then newest version first. The rest follow, newest file
    name first.
    """

    def group(name: str) -> Tuple[bool, bool, str, str]:
        out_of_tries = bool(re.search(r"\+0(-\d+)?$", _id(name)))
        sort_key = field(entries[name], "sort-key")
        return (out_of_tries, not sort_key, sort_key, field(entries[name], "machine-id") if sort_key else "")

    def age(name: str) -> List[List[Tuple[int, int, str]]]:
        version = field(entries[name], "version") if field(entries[name], "sort-key") else ""
        return [version_key(version), version_key(_id(name))]

    ordered = sorted(sorted(entries, key=age, reverse=True), key=group)
    for name in ordered:
        id_without_boot_counter = re.sub(r"\+\d+(-\d+)?$", "", _id(name)).lower()
        if any(
            fnmatch.fnmatchcase(each, pattern.lower())
            for each in (id_without_boot_counter, f"{id_without_boot_counter}.conf")
        ):
            return name
    return ordered[0]


def _id(name: str) -> str:
    return os.path.basename(name)[: -len(".conf")]


def version_key(text: str) -> List[Tuple[int, int, str]]:
    """Returns a key that sorts versions as RPM does, for example 1~rc before 1, then 1.a, then 1.0."""
    parts = re.findall(r"[0-9]+|[A-Za-z]+|~", text)
    ranked = []
    for part in parts:
        if part.isdigit():
            ranked.append((3, int(part), ""))
        elif part == "~":
            ranked.append((0, 0, part))
        else:
            ranked.append((2, 0, part))
    end = (1, 0, "")
    return [*ranked, end]
