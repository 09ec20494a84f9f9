"""Every model-labelled root, judged by the oracle."""

import re
import subprocess

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal

from tests.support.boot import CASES, MENU_CASES, image, live, refusal_of, unpack
from tests.support.boot_tools import let_time_pass
from tests.support.grub_oracle import judge, observe, others, snapshot

REFUSALS = {
    "el9-image-boot-not-mounted": "unsupported_bootloader",
    "refused-xcpng": "unsupported_bootloader",
    "refused-newline-in-argument": "bad_argument",
    "refused-ostree": "unsupported_bootloader",
    "refused-unclosed-quote": "defaults_broken",
    "fedora31-entry-without-options": "entry_not_editable",
    "ubuntu-image-unified-kernel-with-grub-defaults": "unsupported_bootloader",
}
MENU_REFUSALS = {
    "bootc-composefs-deployment-staged": ("deployment_staged", "/run/composefs/staged-deployment"),
    "debian-disk-key-bound-to-pcr8": ("sealed_boot", "PCR 8"),
    "debian-fixed-default-in-a-script-named-linux": ("default_entry_custom", "/etc/grub.d/09_linux_rt"),
    "debian-image-redirect-names-another-file-system": ("unsupported_bootloader", "cccc-0007"),
    "ubuntu-default-counts-the-firmware-entry": ("default_entry_custom", "/etc/grub.d/40_custom"),
    "debian-signed-menu": ("sealed_boot", "/boot/grub/grub.cfg.sig"),
    "ubuntu-kernel-from-the-host": ("unsupported_bootloader", "was not started from /boot/grub/grub.cfg"),
    "ubuntu-started-by-refind": ("unsupported_bootloader", "was not started from /boot/grub/grub.cfg"),
}
# Where it is not /boot/grub2/grub.cfg.
MENU_THAT_BOOTS = {
    "debian-zfs-generator-names-another-root": "boot/grub/grub.cfg",
    "ubuntu-undo-after-a-new-kernel-and-a-purged-drop-in": "boot/grub/grub.cfg",
    "ubuntu-redirect-stays-on-efi-partition": "efi/EFI/ubuntu/grub/grub.cfg",
}


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.expect == "ok"])
def test_rehearse_edit_repeat_and_revert(name, tmp_path):
    case, root = CASES[name], unpack(name, tmp_path)
    original = snapshot(root)

    rehearsal = edit_arguments(image(root, check_mode=True), case.args, [])
    assert snapshot(root) == original

    result = edit_arguments(image(root), case.args, [])
    edited = snapshot(root)
    assert judge(case, root) == []
    assert result == rehearsal
    assert result.changed == (name != "debian-already-set") == (edited != original)
    assert not result.reboot_required

    assert not edit_arguments(image(root), case.args, []).changed
    assert revert_arguments(image(root, check_mode=True)).changed == result.changed
    assert snapshot(root) == edited

    assert revert_arguments(image(root)).changed == result.changed
    assert snapshot(root) == original
    assert not revert_arguments(image(root)).changed


@pytest.mark.parametrize("check_mode", [False, True])
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.expect == "refused"])
def test_refusal_leaves_the_root_untouched(name, check_mode, tmp_path):
    root = unpack(name, tmp_path)
    with pytest.raises(Refusal) as refusal:
        edit_arguments(image(root, check_mode), CASES[name].args, [])
    assert refusal.value.code == REFUSALS[name]
    assert judge(CASES[name], root, refused=True) == []


def menu_words(path):
    """Those of its first kernel line, or of the kernelopts that it sets."""
    return re.search(r'(?m)(?:/vmlinuz\S*|set kernelopts=")([^"\n]*)', path.read_text())[1].split()


@pytest.mark.parametrize("name", [name for name, case in MENU_CASES.items() if case.expect != "refused"])
def test_menu_that_boots_gains_the_words_and_loses_none(name, tmp_path):
    case, root = MENU_CASES[name], unpack(name, tmp_path)
    target = live if "proc/cmdline" in case.files else image
    menu = next(root.glob("boot/efi/EFI/*/grub.cfg"), root / MENU_THAT_BOOTS.get(name, "boot/grub2/grub.cfg"))
    original, words = snapshot(root), menu_words(menu)

    preview = edit_arguments(target(root, check_mode=True), case.args, [])
    assert snapshot(root) == original
    result = edit_arguments(target(root), case.args, [])
    assert result == preview
    assert (result.before, result.after, result.regenerate_required) == (words, menu_words(menu), False)
    assert [word for word in result.after if word not in case.args] == words
    for line in (result.after, observe(root).lines["generated"]):
        assert [word for word in line if word in case.args] == case.args
    assert result.files[0].name.endswith(" (default entry)")
    assert not any(change.name.endswith("grub.cfg") for change in result.files)

    assert not edit_arguments(target(root), case.args, []).changed
    assert revert_arguments(target(root)).after == words
    assert snapshot(root) == original


@pytest.mark.parametrize("name", [name for name, case in MENU_CASES.items() if case.expect == "refused"])
def test_menu_that_would_not_boot_with_the_words_is_refused(name, tmp_path):
    root, (code, named) = unpack(name, tmp_path), MENU_REFUSALS[name]
    target = image if "image" in name else live
    refusal = refusal_of(root, lambda: edit_arguments(target(root), MENU_CASES[name].args, []))
    assert (refusal.code, named in str(refusal)) == (code, True)


def lines_of(root):
    """What the oracle sees, and the kernel lines of each menu."""
    menus = {path.name: re.findall(r"(?m)^\s*linux\w* (.*)", path.read_text()) for path in root.rglob("grub.cfg")}
    in_menus = {f"{name} {number}": line.split() for name in menus for number, line in enumerate(menus[name])}
    return observe(root).lines | in_menus


@pytest.mark.parametrize("name", [name for name, case in (CASES | MENU_CASES).items() if "later.sh" in case.files])
def test_after_other_peoples_work_only_our_words_differ_and_after_the_undo_nothing(name, tmp_path):
    case = (CASES | MENU_CASES)[name]
    root, twin = (unpack(name, tmp_path / each) for each in ("host", "twin"))
    target = live(root) if "proc/cmdline" in case.files else image(root)
    for script in case.files["later.sh"].split("# again\n"):
        let_time_pass(tmp_path)
        assert edit_arguments(target, case.args, []).changed
        let_time_pass(tmp_path)
        for tree in (root, twin):
            subprocess.run(["bash", "-ec", script], cwd=tree, check=True)
    ours, theirs = ({key: others(words, case.args) for key, words in lines_of(tree).items()} for tree in (root, twin))
    assert ours == theirs
    assert set(case.args) <= set(observe(root).lines["generated"])

    assert revert_arguments(target).notes == []
    assert snapshot(root) == snapshot(twin)
