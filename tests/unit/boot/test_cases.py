"""Every model-labelled root, judged by the oracle."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal

from tests.support.boot import CASES, DEFAULTS, MENU_CASES, image, live, refusal_of, unpack
from tests.support.grub_oracle import judge, observe, snapshot

REFUSALS = {
    "el9-image-boot-not-mounted": "unsupported_bootloader",
    "refused-xcpng": "unsupported_bootloader",
    "refused-newline-in-argument": "bad_argument",
    "refused-ostree": "unsupported_bootloader",
    "refused-unclosed-quote": "defaults_broken",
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
    (line,) = (line.split() for line in path.read_text().splitlines() if "/vmlinuz" in line)
    return line[2:]


@pytest.mark.parametrize("name", [name for name, case in MENU_CASES.items() if case.expect != "refused"])
def test_menu_that_boots_gains_the_words_and_loses_none(name, tmp_path):
    case, root = MENU_CASES[name], unpack(name, tmp_path)
    target = live if "proc/cmdline" in case.files else image
    menu = next(root.glob("boot/efi/EFI/*/grub.cfg"), root / "boot/grub2/grub.cfg")
    original, words = snapshot(root), menu_words(menu)

    preview = edit_arguments(target(root, check_mode=True), case.args, [])
    assert snapshot(root) == original
    result = edit_arguments(target(root), case.args, [])
    assert result == preview
    assert (result.before, result.after, result.regenerate_required) == (words, words + case.args, False)
    assert menu_words(menu) == words + case.args
    assert observe(root).lines["generated"][-2:] == case.args
    assert [change.name for change in result.files] == [f"{menu.relative_to(root)} (default entry)", DEFAULTS]

    assert not edit_arguments(target(root), case.args, []).changed
    assert revert_arguments(target(root)).after == words
    assert snapshot(root) == original


@pytest.mark.parametrize("name", [name for name, case in MENU_CASES.items() if case.expect == "refused"])
def test_menu_that_does_not_boot_is_refused(name, tmp_path):
    root = unpack(name, tmp_path)
    refusal = refusal_of(root, lambda: edit_arguments(live(root), MENU_CASES[name].args, []))
    assert (refusal.code, "was not started from /boot/grub/grub.cfg" in str(refusal)) == (
        "unsupported_bootloader",
        True,
    )
