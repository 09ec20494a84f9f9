"""What 1.0.0, 1.1.0 and 2.0.0 stored still opens, is left alone and is undone.

Each fixture holds the files that its release wrote when it ran EDITS on the host that `make` builds.
"""

import json
import re
import shutil

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import DEFAULTS, DROP_IN, RECORD, TESTS, TSC, Host, Proxmox, image, live, replace, unpack
from tests.support.grub_oracle import observe, snapshot

FORMATS = {"first_release": 1, "second_release": 2, "third_release": 2}
MENU_ONLY = "debian-rival-only-in-menu"
NOW_REFUSED = "debian-fixed-default-in-a-script-named-linux"
FIXTURES = [
    (release, path.name)
    for release in FORMATS
    for path in sorted(TESTS.glob(f"fixtures/{release}/boot/*"))
    if path.name not in (MENU_ONLY, NOW_REFUSED)
]
EDITS = [(TSC, ["notsc"]), (["nosmt"], [])]
HOSTS = {
    "debian-plain": ("debian", 'GRUB_CMDLINE_LINUX_DEFAULT="quiet"\n'),
    "debian-with-rivals": ("debian", 'GRUB_CMDLINE_LINUX_DEFAULT="notsc quiet clocksource=xen"\n'),
    "debian-lab": ("debian", (TESTS / "lab/rootfs" / DEFAULTS).read_text()),
    "el7-generated": ("redhat", 'GRUB_CMDLINE_LINUX="notsc quiet clocksource=xen"\n'),
    "suse-with-filter": ("suse", 'GRUB_CMDLINE_LINUX="$(echo quiet clocksource=xen)"\n'),
}


def make(name, directory):
    if name in HOSTS:
        return Host(directory, *HOSTS[name]).root, live
    if name == MENU_ONLY:
        host = Host(directory, *HOSTS["debian-plain"])
        replace(host.menu, "quiet", "quiet notsc")
        return host.root, live
    if name.startswith("proxmox-"):
        return Proxmox(directory, name.removeprefix("proxmox-")).root, live
    return unpack(name, directory / "root"), image


def as_left_by(release, name, directory):
    root, target = make(name, directory)
    original = snapshot(root)
    files = TESTS / "fixtures" / release / "boot" / name
    shutil.copytree(files, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    assert json.loads((root / RECORD).read_text())["version"] == FORMATS[release]
    return root, target(root), original


@pytest.mark.parametrize(("release", "name"), FIXTURES)
def test_left_alone_and_undone(release, name, tmp_path):
    root, target, original = as_left_by(release, name, tmp_path)
    stored = snapshot(root)
    assert [edit_arguments(target, *edit).changed for edit in EDITS] == [False, False]
    assert snapshot(root) == {**stored, RECORD: (0o100600, stored[RECORD][1])}
    assert revert_arguments(target).changed
    assert snapshot(root) == original


@pytest.mark.parametrize(("release", "name"), FIXTURES)
def test_extended_and_undone_in_parts(release, name, tmp_path):
    root, target, original = as_left_by(release, name, tmp_path)
    before = edit_arguments(target, ["clocksource=hpet"], ["tsc=reliable"], "new").before
    assert json.loads((root / RECORD).read_text())["version"] == 2
    assert revert_arguments(target, run_id="new").after == before
    assert [word for word in revert_arguments(target, ["clocksource", "tsc", "notsc"]).after if word in TSC] == []
    assert "nosmt" not in revert_arguments(target, last=True).after
    assert snapshot(root) == original


def test_filter_goes_when_its_words_are_removed(tmp_path):
    root, target, __ = as_left_by("first_release", "debian-plain", tmp_path)
    edit_arguments(target, [], [*TSC, "nosmt"])
    assert not (root / DROP_IN).exists()


def test_word_that_the_second_release_moved_from_the_menu_into_the_defaults_comes_back(tmp_path):
    root, target, __ = as_left_by("second_release", MENU_ONLY, tmp_path)
    assert revert_arguments(target).after == ["root=/dev/vda1", "ro", "notsc", "quiet"]
    assert (observe(root).lines["generated"], (root / RECORD).exists()) == (["notsc", "quiet"], False)


@pytest.mark.parametrize(
    ("name", "entry"),
    [(NOW_REFUSED, "boot/grub/grub.cfg"), ("el8-snapshot-entry-made-by-boom", "boot/loader/entries/*-1a2b3c4-*")],
)
def test_entry_that_is_no_longer_edited_is_still_restored(name, entry, tmp_path):
    root, target, original = as_left_by("third_release", name, tmp_path)
    assert re.search(r"(isolcpus=1|vg/before) clocksource=tsc", next(root.glob(entry)).read_text())
    assert revert_arguments(target).notes == []
    assert snapshot(root) == original


@pytest.mark.parametrize("release", FORMATS)
def test_undone_whole_after_a_new_kernel_reset_defaults_and_a_second_run(release, tmp_path):
    root, target, original = as_left_by(release, "debian-with-rivals", tmp_path)
    replace(root / "boot/grub/grub.cfg", "/vmlinuz ", "/vmlinuz-2 ")
    (root / DROP_IN).unlink()
    assert edit_arguments(target, *EDITS[0]).changed
    assert revert_arguments(target).notes == []
    replace(root / "boot/grub/grub.cfg", "/vmlinuz-2 ", "/vmlinuz ")
    assert words_of(snapshot(root)) == words_of(original)


def words_of(files):
    return {name: content.split() for name, (__, content) in files.items()}
