"""Warnings about a journal. tests/lab/test_boot_journal.py has the real journal."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import TSC, Host, live, write

MOUNTS = "proc/self/mountinfo"
XFS_ROOT = "20 1 8:2 / / rw shared:1 - xfs /dev/sda2 rw\n"


@pytest.mark.parametrize("family", ["debian", "redhat"])
@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({MOUNTS: XFS_ROOT}, "journal"),
        ({MOUNTS: f"{XFS_ROOT}21 20 8:2 /boot /boot rw - xfs /dev/sda2 rw\n"}, "journal"),
        ({MOUNTS: f"{XFS_ROOT}21 20 8:1 / /boot rw - vfat /dev/sda1 rw\n"}, None),
        ({}, None),
    ],
)
def test_warning_comes_in_check_mode_and_only_with_a_change(family, files, named, tmp_path):
    root = write(Host(tmp_path, family).root, files)
    notes = edit_arguments(live(root, check_mode=True), TSC, []).notes
    assert [named in note for note in notes] == ([True] if named else [])
    assert edit_arguments(live(root), TSC, []).notes == notes
    assert edit_arguments(live(root), TSC, []).notes == []
    assert revert_arguments(live(root)).notes == notes


def test_separate_boot_needs_no_warning_unless_it_could_not_be_frozen(tmp_path):
    """Only the real root's /boot is ever frozen."""
    root = write(Host(tmp_path).root, {MOUNTS: f"{XFS_ROOT}21 20 8:1 / /boot rw - xfs /dev/sda1 rw\n"})
    assert edit_arguments(live(root, check_mode=True), TSC, []).notes == []
    assert ["journal" in note for note in edit_arguments(live(root), TSC, []).notes] == [True]
