"""Every model-labelled root, judged by the oracle."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal

from tests.support.boot import CASES, image, unpack
from tests.support.grub_oracle import judge, snapshot

REFUSALS = {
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
