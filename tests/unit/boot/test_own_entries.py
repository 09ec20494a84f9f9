"""Only this installation's entries are edited, and an undo needs only the places on record."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import DEFAULTS, RECORD, TSC, Host, image, live, refusal_of, replace, unpack, write
from tests.support.boot_tools import CMDLINE, El8, El9
from tests.support.grub_oracle import snapshot

OTHER = "boot/loader/entries/0-other.conf"
TEMPLATE = ("quiet", None)


def with_other_entry(directory, options, files=()):
    tree = El9(directory, TEMPLATE)
    write(tree.root, {OTHER: f"linux /vmlinuz-0\noptions {options}\n", **dict(files)})
    return tree


@pytest.mark.parametrize(
    ("options", "is_ours"),
    [
        ("root=/dev/mapper/vg-root ro", True),
        ("root=/dev/vg/root ro", True),
        ("root=UUID=AB-12 ro", True),  # fstab's name for it
        ("root=/dev/disk/by-uuid/ab-12 ro", True),
        ("ro", True),
        ("root=/dev/vg/before ro", False),
        ("root=UUID=cd-34 ro", False),
        ("root=/dev/mapper/vg-root root=/dev/vg/before", False),
        ("root=/dev/mapper/vg-root rootflags=subvol=.snapshots/5/snapshot", False),
    ],
)
def test_entry_with_another_root_stays_as_it_is(options, is_ours, tmp_path):
    root = with_other_entry(tmp_path, options, {"etc/fstab": "UUID=ab-12 / xfs defaults 0 0\n"}).root
    original = snapshot(root)
    assert edit_arguments(image(root), TSC, []).notes == []
    assert ("clocksource=tsc" in (root / OTHER).read_text()) == is_ours
    assert (revert_arguments(image(root)).notes, snapshot(root)) == ([], original)


def test_running_host_knows_every_name_of_its_root(tmp_path):
    root = with_other_entry(tmp_path, "root=LABEL=system", {"dev/dm-0": ""}).root
    for link in ("dev/disk/by-label/system", "dev/mapper/vg-root"):
        (root / link).parent.mkdir(parents=True)
        (root / link).symlink_to("/dev/dm-0")
    edit_arguments(live(root), TSC, [])
    assert "clocksource=tsc" in (root / OTHER).read_text()


def test_default_entry_that_is_a_snapshot_is_refused(tmp_path):
    tree = with_other_entry(tmp_path, "root=/dev/vg/before")
    tree.set_environment(saved_entry="0-other")
    refusal = refusal_of(tree.root, lambda: edit_arguments(live(tree.root), TSC, []))
    assert (refusal.code, OTHER in str(refusal)) == ("default_entry_unknown", True)


def test_snapshot_that_copied_our_words_is_named_and_stays(tmp_path):
    tree = El9(tmp_path, TEMPLATE)
    edit_arguments(live(tree.root), TSC, [])
    entry = f"linux /vmlinuz-0\noptions root=/dev/vg/before {' '.join(TSC)}\n"
    write(tree.root, {OTHER: entry})
    [note] = revert_arguments(live(tree.root)).notes
    assert note.startswith(f"These entries keep clocksource=tsc tsc=reliable: /{OTHER}.")
    assert (tree.root / OTHER).read_text() == entry


SCRIPTS = {
    "gives the defaults": ('echo "linux /rt root=/dev/vda1 ro $GRUB_CMDLINE_LINUX"', "root=/dev/vda1 ro", True),
    "to another system": ('echo "linux /rt root=/dev/vdb1 ro $GRUB_CMDLINE_LINUX"', "root=/dev/vdb1 ro", False),
    "only the other variable": ('echo "linux /rt root=/dev/vda1 $GRUB_CMDLINE_LINUX_DEFAULT"', "root=/dev/vda1", False),
    "never expands them": ("linux /rt root=/dev/vda1 $GRUB_CMDLINE_LINUX", "root=/dev/vda1 $GRUB_CMDLINE_LINUX", False),
    "runs the stock one": ("'/etc/grub.d/proxifiedScripts/linux' | filter", "root=/dev/vda1 ro", True),
    "is gone": ("", "root=/dev/vda1 ro", False),
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_line_of_somebodys_own_script_is_edited_only_if_it_follows_the_defaults(script, tmp_path):
    code, arguments, is_edited = SCRIPTS[script]
    host = Host(tmp_path)
    entry = f"### BEGIN /etc/grub.d/11_linux_rt ###\nmenuentry rt {{\n  linux /rt {arguments}\n}}\n"
    write(host.root, {host.menu: f"{host.menu.read_text()}{entry}", "etc/grub.d/11_linux_rt": code})
    write(host.root, {"etc/grub.d/proxifiedScripts/linux": 'echo "$GRUB_CMDLINE_LINUX"'})
    original = snapshot(host.root)
    edit_arguments(live(host.root), TSC, [])
    assert host.menu.read_text().endswith(entry) != is_edited
    revert_arguments(live(host.root))
    assert snapshot(host.root) == original


ORDINARY_MENU = "### BEGIN /etc/grub.d/10_linux ###\nmenuentry a {\nlinux /k root=/x quiet\n}\n"
CHANGES = {
    "entry files are turned off": {"boot/grub2/grub.cfg": ORDINARY_MENU, DEFAULTS: 'GRUB_CMDLINE_LINUX="quiet"\n'},
    "only the menu stops reading them": {"boot/grub2/grub.cfg": ORDINARY_MENU},
    "the default boots no Linux": {"boot/grub2/grub.cfg": "menuentry Firmware {\nfwsetup\n}\nblscfg\n"},
    "unified images": {"etc/kernel/install.conf": "layout=uki\n"},
}


@pytest.mark.parametrize("kind", [El8, El9])
@pytest.mark.parametrize("change", CHANGES)
def test_undo_restores_the_places_on_record_whatever_boots_now(kind, change, tmp_path):
    host, twin = (kind(tmp_path / name, TEMPLATE).root for name in ("host", "twin"))
    edit_arguments(live(host), TSC, [])
    for root in (host, twin):
        write(root, CHANGES[change])
    notes = revert_arguments(live(host)).notes
    assert snapshot(host) == snapshot(twin)
    is_unknown = change in ("only the menu stops reading them", "unified images")
    assert ["what boots now is unknown" in note for note in notes] == ([True] if is_unknown else [])


def test_undo_of_a_menu_after_the_defaults_have_turned_entry_files_on(tmp_path):
    host = Host(tmp_path, "redhat")
    before = host.boots()
    edit_arguments(live(host.root), TSC, [])
    replace(host.root / DEFAULTS, "GRUB_CMDLINE", "GRUB_ENABLE_BLSCFG=true\nGRUB_CMDLINE")
    result = revert_arguments(live(host.root))
    assert (host.boots(), "=tsc" in (host.root / DEFAULTS).read_text()) == (before, False)
    assert not any(change.name.endswith("grub.cfg") for change in result.files)


def test_undo_is_refused_while_a_place_on_record_is_not_mounted(tmp_path):
    root = write(unpack("el9-bls", tmp_path / "root"), {"etc/fstab": "LABEL=boot /boot xfs defaults 0 0\n"})
    edit_arguments(image(root), TSC, [])
    (root / "boot").rename(tmp_path / "unmounted")
    assert "not mounted" in str(refusal_of(root, lambda: revert_arguments(image(root))))
    assert ((root / RECORD).exists(), "clocksource=tsc" in (root / CMDLINE).read_text()) == (True, True)
