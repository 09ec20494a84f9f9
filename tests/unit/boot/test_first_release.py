"""What the first release stored still opens, is left alone and is undone.

Each fixture holds the files that the first release wrote when it ran EDITS on the host that `make` builds.
"""

import json
import shutil

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import DROP_IN, RECORD, TESTS, TSC, Host, image, live, unpack
from tests.support.grub_oracle import snapshot

FIXTURES = TESTS / "fixtures/first_release/boot"
EDITS = [(TSC, ["notsc"]), (["nosmt"], [])]
HOSTS = {
    "debian-plain": ("debian", 'GRUB_CMDLINE_LINUX_DEFAULT="quiet"\n'),
    "debian-with-rivals": ("debian", 'GRUB_CMDLINE_LINUX_DEFAULT="notsc quiet clocksource=xen"\n'),
    "el7-generated": ("redhat", 'GRUB_CMDLINE_LINUX="notsc quiet clocksource=xen"\n'),
    "suse-with-filter": ("suse", 'GRUB_CMDLINE_LINUX="$(echo quiet clocksource=xen)"\n'),
}
IMAGES = ["el8-kernelopts", "el9-drifted", "systemd-boot-cmdline"]


def make(name, directory):
    if name in HOSTS:
        return Host(directory, *HOSTS[name]).root, live
    return unpack(name, directory / "root"), image


def as_the_first_release_left_it(name, directory):
    root, target = make(name, directory)
    original = snapshot(root)
    shutil.copytree(FIXTURES / name, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    assert json.loads((root / RECORD).read_text())["version"] == 1
    return root, target(root), original


@pytest.mark.parametrize("name", [*HOSTS, *IMAGES])
def test_left_alone_and_undone(name, tmp_path):
    root, target, original = as_the_first_release_left_it(name, tmp_path)
    stored = snapshot(root)
    assert [edit_arguments(target, *edit).changed for edit in EDITS] == [False, False]
    assert snapshot(root) == stored
    assert revert_arguments(target).changed
    assert snapshot(root) == original


@pytest.mark.parametrize("name", [*HOSTS, *IMAGES])
def test_extended_and_undone_in_parts(name, tmp_path):
    root, target, original = as_the_first_release_left_it(name, tmp_path)
    before = edit_arguments(target, ["clocksource=hpet"], ["tsc=reliable"], "new").before
    assert json.loads((root / RECORD).read_text())["version"] == 2
    assert revert_arguments(target, run_id="new").after == before
    assert [word for word in revert_arguments(target, ["clocksource", "tsc", "notsc"]).after if word in TSC] == []
    assert "nosmt" not in revert_arguments(target, last=True).after
    assert snapshot(root) == original


def test_filter_goes_when_its_words_are_removed(tmp_path):
    root, target, __ = as_the_first_release_left_it("debian-plain", tmp_path)
    edit_arguments(target, [], [*TSC, "nosmt"])
    assert not (root / DROP_IN).exists()
