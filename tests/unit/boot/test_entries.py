"""Boot entry files, GRUB's environment block and /etc/kernel/cmdline."""

import os

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot import entry_order
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal

from tests.support.boot import DEFAULTS, TSC, image, live, replace, unpack, write
from tests.support.grub_oracle import observe, snapshot

ENTRY = "boot/loader/entries/a.conf"
CMDLINE = "etc/kernel/cmdline"
SYSTEMD_BOOT = {"etc/os-release": "ID=arch\n", "boot/loader/loader.conf": "", ENTRY: "linux /k\noptions root=/x\n"}
BLS_MENU = {"boot/grub2/grub.cfg": 'set default="${saved_entry}"\ninsmod blscfg\nblscfg\n'}


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (ENTRY, "linux /k\r\noptions\ta  notsc  b\r\n", "linux /k\r\noptions\ta   b clocksource=tsc\r\n"),
        (ENTRY, "options notsc\nlinux /k\n", "options clocksource=tsc\nlinux /k\n"),
        (ENTRY, "linux /k\noptions clocksource=xen\noptions b", "linux /k\noptions clocksource=tsc\noptions b"),
        (ENTRY, 'linux /k\noptions a="b notsc" -- c\n', 'linux /k\noptions a="b notsc" clocksource=tsc -- c\n'),
        (ENTRY, "# options notsc\nlinux /k", "# options notsc\nlinux /k\noptions clocksource=tsc\n"),
        (ENTRY, "linux /k\noptions\n", "linux /k\noptions clocksource=tsc\n"),
        (CMDLINE, "root=/x\nnotsc quiet\n# caf\udce9\n", "root=/x\nquiet clocksource=tsc\n# caf\udce9\n"),
        (CMDLINE, "", "clocksource=tsc"),
    ],
)
def test_only_the_words_change(name, before, after, tmp_path):
    root = write(tmp_path, {**SYSTEMD_BOOT, name: before})
    edit_arguments(image(root), ["clocksource=tsc"], ["notsc"])
    assert (root / name).read_bytes() == os.fsencode(after)
    revert_arguments(image(root))
    assert (root / name).read_bytes() == os.fsencode(before)


def test_cmdline_file_is_created_whole_and_only_when_needed(tmp_path):
    root = write(tmp_path, SYSTEMD_BOOT)
    assert not edit_arguments(image(root), [], ["notsc"]).changed
    write(root, {"usr/lib/kernel/cmdline": "root=/vendor notsc rw\n"})
    assert edit_arguments(image(root), [], ["notsc"]).changed
    assert (root / CMDLINE).read_text() == "root=/vendor rw\n"


def test_kernelopts_left_by_an_upgrade_does_not_stand_in_for_the_cmdline_file(tmp_path):
    root = unpack("el8-kernelopts", tmp_path)
    replace(next(root.glob("boot/loader/entries/*")), "$kernelopts", "root=/x")
    edit_arguments(image(root), TSC, [])
    assert (root / CMDLINE).read_text() == "root=/x $tuned_params clocksource=tsc tsc=reliable\n"


@pytest.mark.parametrize("line", ["root=/x", "root=/x clocksource=tsc tsc=reliable"])
@pytest.mark.parametrize(("age", "is_older"), [(1, True), (2, False), (3, False), (None, True)])
def test_cmdline_file_and_defaults_keep_the_order_of_their_times(line, age, is_older, tmp_path):
    """The generator refreshes a missing file as it does an older one."""
    root = write(unpack("el9-bls", tmp_path), {CMDLINE: f"{line}\n"})
    os.utime(root / DEFAULTS, (2, 2))
    if age is None:
        (root / CMDLINE).unlink()
    else:
        os.utime(root / CMDLINE, (age, age))
    edit_arguments(image(root), TSC, [])
    assert (int((root / CMDLINE).stat().st_mtime) < int((root / DEFAULTS).stat().st_mtime)) == is_older
    revert_arguments(image(root))
    if age is not None:
        assert (int((root / CMDLINE).stat().st_mtime) < int((root / DEFAULTS).stat().st_mtime)) == is_older


def test_words_go_before_what_ends_grubs_line(tmp_path):
    root = unpack("el9-drifted", tmp_path)
    replace(next(root.glob("boot/loader/entries/*")), "net.ifnames=0", "ds=nocloud;s=x")
    after = edit_arguments(image(root), TSC, []).after
    assert after.index("tsc=reliable") < after.index("ds=nocloud;s=x")


def test_entries_on_both_boot_partitions(tmp_path):
    other = "efi/loader/entries/b.conf"
    root = write(tmp_path, {**SYSTEMD_BOOT, other: "linux /k\noptions root=/x ro\n"})
    assert edit_arguments(image(root), TSC, []).after == ["root=/x", "ro", *TSC]
    assert all("clocksource=tsc" in (root / name).read_text() for name in (ENTRY, other))


def test_another_systems_entry_is_left_alone(tmp_path):
    other = "machine-id 22\nlinux /other\noptions root=/y\n"
    files = {"etc/machine-id": "11\n", ENTRY: "machine-id 11\nlinux /k\n", "boot/loader/entries/0.conf": other}
    root = write(tmp_path, {**SYSTEMD_BOOT, **files, "boot/loader/loader.conf": "default a.conf\n"})
    assert edit_arguments(image(root), TSC, []).after == TSC
    assert (root / "boot/loader/entries/0.conf").read_text() == other


@pytest.mark.parametrize("name", ["el8-kernelopts", "el9-bls"])
def test_running_host_needs_no_generator(name, tmp_path):
    root = write(unpack(name, tmp_path), {**BLS_MENU, "proc/cmdline": "BOOT_IMAGE=/k root=/x quiet\n"})
    result = edit_arguments(live(root), TSC, [])
    assert (result.bootloader, result.reboot_required, result.regenerate_required) == ("grub-bls", True, False)
    saved = observe(root).settings["grubenv saved_entry"]
    assert " ".join(result.after) == " ".join(observe(root).lines[f"entry {saved}"]).replace(
        "$tuned_params", "skew_tick=1"
    )


@pytest.mark.parametrize(
    ("pattern", "old", "new", "add", "code"),
    [
        ("boot/efi/EFI/*/grubenv", "skew_tick=1", "clocksource=xen", TSC, "argument_not_editable"),
        ("boot/efi/EFI/*/grubenv", "kernelopts=", "#ernelopts=", TSC, "grubenv_broken"),
        ("boot/efi/EFI/*/grubenv", "quiet", "quiet", ["a=" + "b" * 900], "grubenv_full"),
        ("boot/efi/EFI/*/grubenv", "quiet", 'q="ie', TSC, "entry_not_editable"),
        ("boot/loader/entries/*", "grub_arg", "options a\ngrub_arg", TSC, "entry_not_editable"),
        ("boot/loader/entries/*", "$tuned_params", "a\\", TSC, "entry_not_editable"),
        ("boot/loader/entries/*", "linux /", "efi /", TSC, "default_entry_unknown"),
        ("boot/loader/entries/*", "$tuned_params", "ostree=/x", TSC, "unsupported_bootloader"),
    ],
)
def test_refusals(pattern, old, new, add, code, tmp_path):
    root = unpack("el8-kernelopts", tmp_path)
    replace(next(root.glob(pattern)), old, new)
    before = snapshot(root)
    with pytest.raises(Refusal) as refusal:
        edit_arguments(image(root), add, [])
    assert (refusal.value.code, snapshot(root)) == (code, before)
    assert code == "unsupported_bootloader" or "/boot/" in str(refusal.value)


ENTRIES = {
    "m-0-rescue.conf": "title Rescue",
    "m-5.14.0-70.el9.conf": "title Old",
    "m-5.14.0-427.el9.conf": "title New",
    "m-5.14.0~debug-500.el9.conf": "",
}


@pytest.mark.parametrize(
    ("default", "title"),
    [("", "New"), ("0", "New"), ("1", "Old"), ("Old", "Old"), ("m-0-rescue", "Rescue"), ("gone", "New")],
)
def test_grubs_default(default, title):
    assert ENTRIES[entry_order.grub_default(ENTRIES, default)] == f"title {title}"


@pytest.mark.parametrize(("pattern", "name"), [("", "b.conf"), ("z*", "z+3-1.conf"), ("Z.conf", "z+3-1.conf")])
def test_systemd_boots_default(pattern, name):
    entries = {"c.conf": "sort-key x\nversion 6.9", "b.conf": "sort-key x\nversion 6.10", "z+3-1.conf": "version 7"}
    entries["failed+0-3.conf"] = "sort-key x\nversion 8"
    assert entry_order.systemd_boot_default(entries, pattern) == name


@pytest.mark.parametrize("options", ["", "options $kernelopts\n", "options a\noptions b\n"])
def test_entry_that_cannot_take_the_words_earns_a_note_unless_it_is_the_default(options, tmp_path):
    root = unpack("el9-rescue-entry-says-kernelopts", tmp_path)
    rescue = next(root.glob("boot/loader/entries/*rescue*"))
    replace(rescue, "options $kernelopts\n", options)
    original = rescue.read_text()
    result = edit_arguments(image(root), TSC, [])
    assert (result.after[-2:], rescue.read_text()) == (TSC, original)
    assert [rescue.name in note for note in result.notes] == [True]


def test_variable_that_the_menu_sets_counts_in_an_entry(tmp_path):
    root = write(unpack("el8-kernelopts", tmp_path), {"boot/grub2/grub.cfg": 'set tuned_params="notsc"\nblscfg\n'})
    with pytest.raises(Refusal, match="keep notsc"):
        edit_arguments(image(root), TSC, ["notsc"])


def test_grubenv_with_windows_line_endings_is_refused_for_that(tmp_path):
    root = unpack("el8-grubenv-saved-by-an-editor", tmp_path)
    replace(root / "boot/grub2/grubenv", "\n", "\r\n")
    with pytest.raises(Refusal, match="Unix line ending"):
        edit_arguments(image(root), TSC, [])
