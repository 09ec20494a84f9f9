"""Undo takes back its own edits and nobody else's."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot import editor
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.words import WordChange
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal

from tests.support.boot import DEFAULTS, DROP_IN, RECORD, TSC, Host, image, live, replace, unpack, with_defaults, write
from tests.support.grub_oracle import observe, snapshot


@pytest.mark.parametrize(
    ("before", "after", "now", "expected"),
    [
        ("a c=xen b", "a c=tsc b", "a c=tsc b", "a c=xen b"),
        ("a c=xen b", "a c=tsc b", "x a y c=tsc z", "x a y c=xen z"),
        ("a c=xen b", "a c=tsc b", "a c=xen b", "a c=xen b"),  # the edit never landed
        ("a c=xen b", "a c=tsc b", "a c=hpet b", "a c=hpet b"),  # somebody chose anew
        ("a c=xen b", "a c=tsc b", "a c=tsc b c=hpet", "a b c=hpet"),
        ("a c=xen b", "a c=tsc b", "a b", "a b"),  # somebody chose none
        ("c=xen a c=pit b", "c=tsc a b", "c=tsc a b", "c=xen a c=pit b"),
        ("c=xen tsc=x c=xen a c=pit", "c=tsc a", "c=tsc a", "c=xen tsc=x c=xen a c=pit"),
        ("a c b", "a b", "x b -- c", "c x b -- c"),
        ("a tsc=unstable b", "a b tsc=reliable", "a b tsc=reliable tsc=x", "a tsc=unstable b tsc=x"),
        ("tsc=reliable", "tsc=reliable c=tsc", "tsc=reliable c=tsc", "tsc=reliable"),
        ("a", "a tsc=reliable", "a tsc=reliable tsc=reliable", "a tsc=reliable"),
    ],
)
def test_inverse(before, after, now, expected):
    assert WordChange(before.split(), after.split()).undo(now.split(), {"c", "tsc"}) == expected.split()


@pytest.fixture(params=["debian", "redhat", "suse"])
def root(request, tmp_path):
    return with_defaults(tmp_path, request.param, 'GRUB_CMDLINE_LINUX="a=1 clocksource=xen tsc=reliable notsc b=2"\n')


def line(root):
    return " ".join(observe(root).lines["generated"])


def test_successive_edits_revert_to_before_the_first(root):
    original = snapshot(root)
    edit_arguments(image(root), TSC, ["notsc"])
    edit_arguments(image(root), ["clocksource=hpet"], ["tsc"])
    edit_arguments(image(root), ["notsc"], ["clocksource"])
    assert line(root) == "a=1 b=2 notsc"
    revert_arguments(image(root))
    assert snapshot(root) == original


def test_keys_leave_other_edits_on_record(root):
    original = snapshot(root)
    edit_arguments(image(root), [*TSC, "mitigations=off"], ["notsc"])
    edit_arguments(image(root), ["nosmt"], [])
    assert not revert_arguments(image(root), keys=[]).changed
    assert not revert_arguments(image(root), keys=["vdso"]).changed
    assert revert_arguments(image(root), keys=["clocksource", "tsc", "notsc"]).changed
    assert line(root) == "a=1 clocksource=xen tsc=reliable notsc b=2 mitigations=off nosmt"
    assert not revert_arguments(image(root), keys=["clocksource"]).changed
    revert_arguments(image(root))
    assert snapshot(root) == original


def test_last_passes_over_unchanged_runs_and_other_keys(root):
    edit_arguments(image(root), ["clocksource=hpet"], [])
    first = line(root)
    edit_arguments(image(root), TSC, [])
    edit_arguments(image(root), TSC, [])
    edit_arguments(image(root), ["nosmt"], [])
    revert_arguments(image(root), keys=["clocksource", "tsc"], last=True)
    assert line(root) == f"{first} nosmt"


def test_id_takes_back_its_own_runs_and_no_other(root):
    edit_arguments(image(root), ["nosmt"], [], "first")
    edit_arguments(image(root), TSC, [], "second")
    edit_arguments(image(root), TSC, [], "changed-nothing")
    edit_arguments(image(root), ["mitigations=off"], [])
    edit_arguments(image(root), [], ["notsc"], "second")
    edited = snapshot(root)
    for run_id in ("changed-nothing", "unknown"):
        assert not revert_arguments(image(root), run_id=run_id).changed
    assert snapshot(root) == edited
    assert revert_arguments(image(root), run_id="second").changed
    assert line(root) == "a=1 clocksource=xen tsc=reliable notsc b=2 nosmt mitigations=off"
    assert not revert_arguments(image(root), run_id="second").changed


def test_later_edits_by_others_stay(root):
    edit_arguments(image(root), TSC, ["notsc"])
    replace(root / DEFAULTS, "a=1", "a=9 tsc=nowatchdog")
    replace(root / DEFAULTS, "GRUB_CMDLINE_LINUX=", "GRUB_TIMEOUT=1\nGRUB_CMDLINE_LINUX=")
    revert_arguments(image(root))
    expected = 'GRUB_TIMEOUT=1\nGRUB_CMDLINE_LINUX="a=9 tsc=nowatchdog clocksource=xen tsc=reliable notsc b=2"\n'
    assert (root / DEFAULTS).read_text() == expected


def test_word_with_escapes_comes_back_into_a_rewritten_line(tmp_path):
    root = with_defaults(tmp_path, "redhat", r"GRUB_CMDLINE_LINUX='a memmap=2G\$0x18 b'" + "\n")
    edit_arguments(image(root), [], ["memmap"])
    write(root, {DEFAULTS: 'GRUB_CMDLINE_LINUX="a b c"\n'})
    revert_arguments(image(root))
    assert line(root) == "a memmap=2G$0x18 b c"


def test_deleted_drop_in_is_not_brought_back(tmp_path):
    root = unpack("debian-stock", tmp_path)
    edit_arguments(image(root), ["mitigations=off"], [])
    (root / DROP_IN).unlink()
    edit_arguments(image(root), TSC, [])
    assert line(root) == "clocksource=tsc tsc=reliable quiet"
    revert_arguments(image(root), last=True)
    assert line(root) == "quiet"


def test_drop_in_that_sorts_later_gets_one_after_it(tmp_path):
    root = unpack("debian-stock", tmp_path)
    edit_arguments(image(root), TSC, [])
    write(root, {"etc/default/grub.d/~last.cfg": 'GRUB_CMDLINE_LINUX="clocksource=xen"\n'})
    assert edit_arguments(image(root), TSC, []).changed
    assert line(root) == "clocksource=tsc tsc=reliable quiet"
    revert_arguments(image(root))
    assert [path.name for path in (root / DROP_IN).parent.iterdir()] == ["~last.cfg"]


def test_lines_that_others_add_to_the_drop_in_stay(tmp_path):
    root = unpack("debian-stock", tmp_path)
    edit_arguments(image(root), TSC, [])
    write(root, {DROP_IN: (root / DROP_IN).read_text() + "GRUB_TIMEOUT=9\n"})
    revert_arguments(image(root))
    assert (root / DROP_IN).read_text() == "GRUB_TIMEOUT=9\n"


@pytest.mark.parametrize(
    ("name", "source"), [("systemd-boot-cmdline", "next kernel"), ("el8-kernelopts", "kernelopts")]
)
def test_entry_that_copied_the_arguments_is_reverted_too(name, source, tmp_path):
    root = unpack(name, tmp_path)
    original = observe(root).lines[source]
    edit_arguments(image(root), TSC, [])
    options = " ".join(observe(root).lines[source])
    write(root, {"boot/loader/entries/new-9.0-1.conf": f"linux /vmlinuz-9\noptions {options} theirs\n"})
    revert_arguments(image(root))
    assert observe(root).lines["entry new-9.0-1"] == [*original, "theirs"]


def test_entry_in_which_grubby_wrote_kernelopts_out(tmp_path):
    root = unpack("el8-kernelopts", tmp_path)
    original = observe(root).lines
    edit_arguments(image(root), TSC, [])
    (entry,) = root.glob("boot/loader/entries/*")
    replace(entry, "$kernelopts", " ".join(observe(root).lines["kernelopts"]))
    revert_arguments(image(root))
    assert observe(root).lines == original


def test_created_cmdline_file_goes_with_the_last_edit_that_needs_it(tmp_path):
    root = unpack("el9-drifted", tmp_path)
    (root / "etc/kernel/cmdline").unlink()
    original = snapshot(root)
    edit_arguments(image(root), TSC, [])
    edit_arguments(image(root), ["nosmt"], [])
    revert_arguments(image(root), keys=["clocksource", "tsc"])
    assert observe(root).lines["next kernel"][-2:] == ["console=ttyS0,38400", "nosmt"]
    revert_arguments(image(root))
    assert snapshot(root) == original


@pytest.mark.parametrize("name", ["refused-ostree", "refused-unclosed-quote", None])
def test_nothing_on_record_is_quiet_anywhere(name, tmp_path):
    root = unpack(name, tmp_path) if name else tmp_path
    for result in (revert_arguments(image(root), ["tsc"]), edit_arguments(image(root), [], [])):
        assert (result.changed, result.bootloader, result.after, result.reboot_required) == (False, None, None, False)


def with_run(**fields):
    run = {"edit": {"add": ["a"], "remove": []}, "places": {}, "lines": [], "created": [], "finished": True}
    return json.dumps({"version": 1, "runs": [{**run, **fields}]})


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ('{"version": 3, "runs": []}', "record_too_new"),
        *[(text, "record_damaged") for text in ("", "\0" * 64, "[]", '{"version": 1}', '{"version": 1, "runs": {}}')],
        (with_run(edit={"add": ["$(reboot)"], "remove": []}), "record_damaged"),
        (with_run(places={"x": {"before": "a", "after": []}}), "record_damaged"),
        (with_run(lines=[["only one"]]), "record_damaged"),
        (with_run(created=["etc/kernel/cmdline"]), "record_damaged"),
    ],
)
def test_bad_record_is_refused_by_name(content, code, tmp_path):
    root = write(unpack("debian-stock", tmp_path), {RECORD: content})
    before = snapshot(root)
    for action in (lambda: edit_arguments(image(root), TSC, []), lambda: revert_arguments(image(root))):
        with pytest.raises(Refusal, match=RECORD) as refusal:
            action()
        assert refusal.value.code == code
    assert snapshot(root) == before


@pytest.mark.parametrize("newest_first", [True, False])
def test_runs_on_one_key_are_undone_in_any_order(root, newest_first):
    original = snapshot(root)
    edit_arguments(image(root), ["clocksource=tsc", "tsc=x"], [], "old")
    edit_arguments(image(root), ["clocksource=hpet"], ["tsc=reliable"], "new")
    revert_arguments(image(root), run_id="new" if newest_first else "old")
    timing = sorted(word for word in line(root).split() if word.startswith(("clock", "tsc")))
    assert timing == (["clocksource=tsc", "tsc=reliable", "tsc=x"] if newest_first else ["clocksource=hpet"])
    revert_arguments(image(root))
    assert snapshot(root) == original


@pytest.mark.parametrize("kind", ["debian", "redhat", "suse", "systemd-boot"])
def test_words_that_somebody_deleted_are_put_back_and_fully_undone(kind, tmp_path):
    if kind == "systemd-boot":
        line = "root=/x clocksource=xen a=1\n"
        files = {"boot/loader/loader.conf": "", "boot/loader/entries/a.conf": f"linux /k\noptions {line}"}
        root = write(tmp_path, {**files, "etc/kernel/cmdline": line})
    else:
        root = Host(tmp_path, kind).root
    original = snapshot(root)
    after = edit_arguments(live(root), TSC, []).after
    (root / DROP_IN).unlink(missing_ok=True)
    for path in (path for top in ("etc", "boot") for path in (root / top).rglob("*") if path.is_file()):
        path.write_text(path.read_text().replace(" clocksource=tsc", "").replace(" tsc=reliable", ""))
    repair = edit_arguments(live(root), TSC, [])
    assert (repair.changed, sorted(repair.after)) == (True, sorted(after))
    revert_arguments(live(root))
    assert words_of(snapshot(root)) == words_of(original)


def words_of(files):
    return {name: content.split() for name, (__, content) in files.items()}


@pytest.mark.parametrize("family", ["debian", "redhat", "suse"])
def test_check_mode_tells_which_words_are_ours(family, tmp_path):
    host = Host(tmp_path, family, 'GRUB_CMDLINE_LINUX="tsc=reliable clocksource=xen"\n')
    original = host.boots()
    edit_arguments(live(host.root), [*TSC, "nosmt"], [])
    assert revert_arguments(live(host.root, check_mode=True), ["clocksource", "tsc"]).after == [*original, "nosmt"]


def test_an_undo_by_id_waits_for_that_run_if_it_is_still_at_work(tmp_path, monkeypatch):
    host = Host(tmp_path)
    original, planning, may_go_on = host.boots(), threading.Event(), threading.Event()
    detect = editor.detect

    def slow_detect(system):
        if not planning.is_set():
            planning.set()
            may_go_on.wait(1)
        return detect(system)

    monkeypatch.setattr(editor, "detect", slow_detect)
    with ThreadPoolExecutor() as pool:
        edit = pool.submit(edit_arguments, live(host.root), TSC, [], "lost")
        planning.wait()
        undone = revert_arguments(live(host.root), run_id="lost")
        may_go_on.set()
    assert (edit.result().changed, undone.changed, host.boots()) == (True, True, original)


@pytest.mark.parametrize("rebooted", [False, True])
def test_undone_words_do_not_return_through_the_running_kernel(rebooted, tmp_path):
    """Without /etc/kernel/cmdline, a new kernel's entry is a copy of /proc/cmdline."""
    files = {"boot/loader/loader.conf": "", "boot/loader/entries/a.conf": "linux /k\noptions root=/x ro\n"}
    root = write(tmp_path, {**files, "proc/cmdline": "root=/x ro\n"})
    after = edit_arguments(live(root), TSC, []).after
    if rebooted:
        write(root, {"proc/cmdline": " ".join(after)})
    notes = revert_arguments(live(root)).notes
    inherited = next(filter(Path.exists, [root / "etc/kernel/cmdline", root / "proc/cmdline"]))
    assert (inherited.read_text(), inherited.parent.name == "kernel", bool(notes)) == (
        "root=/x ro\n",
        rebooted,
        rebooted,
    )
