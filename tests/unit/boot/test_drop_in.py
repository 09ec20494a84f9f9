"""Debian's drop-in: as short as the edit allows, and never left behind by an undo that says it is done."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import (
    DEFAULTS,
    DROP_IN,
    RECORD,
    TSC,
    Host,
    image,
    live,
    refusal_of,
    replace,
    with_defaults,
    write,
)
from tests.support.grub_oracle import observe, snapshot

SHORT = """\
# BEGIN timekeeping.linux.kernel_args
# Ansible rewrites what is between these marks, and `revert: true` takes it away.
GRUB_CMDLINE_LINUX="${GRUB_CMDLINE_LINUX-} clocksource=tsc tsc=reliable"
# END timekeeping.linux.kernel_args
"""
PLAIN, WITH_RIVALS = 'GRUB_CMDLINE_LINUX="a"\n', 'GRUB_CMDLINE_LINUX="a clocksource=xen notsc"\n'


def test_with_nothing_to_remove_it_is_one_assignment(tmp_path):
    root = with_defaults(tmp_path, "debian", PLAIN)
    edit_arguments(image(root), TSC, ["notsc", "tsc=unstable"])
    assert (root / DROP_IN).read_text() == SHORT


@pytest.mark.parametrize("line", ["a -- b", "a ds=nocloud;s=x"])
def test_line_that_ends_early_needs_no_filter_either(line, tmp_path):
    root = with_defaults(tmp_path, "debian", f'GRUB_CMDLINE_LINUX="{line}"\n')
    edit_arguments(image(root), TSC, [])
    assert (len((root / DROP_IN).read_text().splitlines()), observe(root).lines["generated"][:2]) == (4, TSC)


def test_filter_comes_with_a_rival_and_goes_with_its_undo(tmp_path):
    root = with_defaults(tmp_path, "debian", PLAIN)
    edit_arguments(image(root), TSC, [])
    write(root, {DEFAULTS: 'GRUB_CMDLINE_LINUX_DEFAULT="clocksource=xen b"\n'})
    assert edit_arguments(image(root), TSC, []).changed
    assert observe(root).lines["generated"] == [*TSC, "b"]
    revert_arguments(image(root), last=True)
    assert (root / DROP_IN).read_text() == SHORT


def test_removing_our_own_word_leaves_no_filter(tmp_path):
    host = Host(tmp_path, defaults=PLAIN)
    target, drop_in, original = live(host.root), host.root / DROP_IN, snapshot(host.root)
    edit_arguments(target, TSC, [])
    edited = snapshot(host.root)
    edit_arguments(target, [], ["tsc=reliable"], "one")
    assert drop_in.read_text() == SHORT.replace(" tsc=reliable", "")
    edit_arguments(target, [], ["clocksource"], "other")
    assert (drop_in.exists(), host.boots()) == (False, ["root=/dev/vda1", "ro", "a"])
    for run_id in ("other", "one"):
        revert_arguments(target, run_id=run_id)
    assert snapshot(host.root) == edited
    revert_arguments(target)
    assert snapshot(host.root) == original


def test_removing_our_word_does_not_bring_its_rival_back(tmp_path):
    root = with_defaults(tmp_path, "debian", WITH_RIVALS)
    edit_arguments(image(root), TSC, [])
    edit_arguments(image(root), [], TSC)
    assert observe(root).lines["generated"] == ["a", "notsc"]


def rename(root):
    return (root / DROP_IN).rename(root / f"{DEFAULTS}.d/99-clock.cfg")


def copy(root):
    return write(root, {f"{DEFAULTS}.d/99-clock.cfg": (root / DROP_IN).read_text()}) / f"{DEFAULTS}.d/99-clock.cfg"


def strip_marks(root):
    replace(root / DROP_IN, "timekeeping.linux.kernel_args", "")
    return root / DROP_IN


def delete_record(root):
    (root / RECORD).unlink()
    return root / DROP_IN


@pytest.mark.parametrize("check_mode", [False, True])
@pytest.mark.parametrize("meddle", [rename, copy, strip_marks, delete_record])
@pytest.mark.parametrize(
    ("defaults", "add", "named"), [(PLAIN, TSC, TSC[0]), (WITH_RIVALS, TSC, TSC[0]), (WITH_RIVALS, [], "notsc")]
)
def test_undo_names_what_would_stay_and_keeps_the_record(defaults, add, named, meddle, check_mode, tmp_path):
    host = Host(tmp_path, defaults=defaults)
    original = host.boots()
    edit_arguments(live(host.root), add, ["notsc"])
    culprit = meddle(host.root)
    refusal = refusal_of(
        host.root, lambda: revert_arguments(live(host.root, check_mode), ["clocksource", "tsc", "notsc"])
    )
    assert refusal.code == "undo_incomplete"
    assert f"/{culprit.relative_to(host.root)} still" in str(refusal)
    assert named in str(refusal)
    assert not revert_arguments(live(host.root), ["vdso"]).changed

    culprit.unlink()
    if meddle is not delete_record:
        assert revert_arguments(live(host.root)).after == host.boots() == original


def test_word_that_somebody_else_has_set_too_stays_with_a_note(tmp_path):
    host = Host(tmp_path, defaults=PLAIN)
    edit_arguments(live(host.root), TSC, [])
    write(host.root, {DEFAULTS: f"{PLAIN}GRUB_CMDLINE_LINUX_DEFAULT=clocksource=tsc\n"})
    host.regenerate()
    result = revert_arguments(live(host.root))
    assert (result.after[-1], (host.root / DROP_IN).exists()) == ("clocksource=tsc", False)
    assert [note.split(",")[0] for note in result.notes] == ["The default entry keeps clocksource=tsc"]


def test_undo_does_not_switch_on_a_value_that_the_filter_has_kept_from_the_menu(tmp_path):
    host = Host(tmp_path, defaults=WITH_RIVALS)
    before = edit_arguments(live(host.root), TSC, []).before
    write(host.root, {DEFAULTS: WITH_RIVALS.replace("=xen", "=hpet")})
    host.regenerate()
    assert revert_arguments(live(host.root)).after == before
    host.regenerate()
    assert "clocksource=hpet" in host.boots()


@pytest.mark.parametrize("text", [SHORT.rstrip(), SHORT.replace("\n", " \n"), SHORT.replace('"\n', '" # theirs\n')])
def test_block_is_recognised_after_an_editor_has_saved_it(text, tmp_path):
    root = with_defaults(tmp_path, "debian", PLAIN)
    original = snapshot(root)
    edit_arguments(image(root), TSC, [])
    write(root, {DROP_IN: text})
    edit_arguments(image(root), ["nosmt"], [])
    assert observe(root).lines["generated"] == ["a", *TSC, "nosmt"]
    revert_arguments(image(root))
    assert snapshot(root) == original
