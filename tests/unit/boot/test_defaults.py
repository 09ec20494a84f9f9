"""/etc/default/grub as people write it, and arguments as people give them."""

import os

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.quoting import with_quote
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal

from tests.support import grub_oracle
from tests.support.boot import DEFAULTS, RELEASES, TSC, Host, image, live, refusal_of, with_defaults, write
from tests.support.grub_oracle import observe, snapshot

L, D = grub_oracle.CMDLINE_VARIABLES


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f'{L}=""\n', f'{L}=""\n{D}="clocksource=tsc"\n'),  # a first word there would wake grubby
        (f'{L}=\n{D}=""\n', f'{L}=\n{D}="clocksource=tsc"\n'),
        (f"{D}=\n", f'{D}="clocksource=tsc"\n'),
        (f"{L}=quiet\n", f'{L}="quiet clocksource=tsc"\n'),
        (f"{L}='a clocksource=xen b'", f"{L}='a clocksource=tsc b'"),
        (f'export {L}="a" # "b"\n', f'export {L}="a clocksource=tsc" # "b"\n'),
        (f'{L}="a \\\n  clocksource=xen \\\n  b"\n', f'{L}="a \\\n  clocksource=tsc \\\n  b"\n'),
        (f'X=4\n{L}="isolcpus=$X $(echo b)"\n', f'X=4\n{L}="isolcpus=$X $(echo b) clocksource=tsc"\n'),
        (f'X="a clocksource=xen"\n{L}="$X b"\n', f'X="a"\n{L}="$X clocksource=tsc b"\n'),
        (f'X=xen\n{L}="clocksource=$X b"\n', f'X=xen\n{L}="clocksource=tsc b"\n'),
        (f'{L}="a -- clocksource=xen"\n', f'{L}="a clocksource=tsc -- clocksource=xen"\n'),
        (f'{L}="a ds=nocloud;s=x"\n', f'{L}="a clocksource=tsc ds=nocloud;s=x"\n'),
        (f'{L}="a\n b"\n', f'{L}="a clocksource=tsc\n b"\n'),
        (f'{D}="a"\n', f'{D}="a clocksource=tsc"\n'),
        ("GRUB_TIMEOUT=1", f'GRUB_TIMEOUT=1\n{D}="clocksource=tsc"\n'),
        (f'# caf\udce9\n{L}="a=\udcff"\n', f'# caf\udce9\n{L}="a=\udcff clocksource=tsc"\n'),
    ],
)
def test_in_place_edit_is_the_one_a_person_would_make(before, after, tmp_path):
    root = with_defaults(tmp_path, "redhat", before)
    edit_arguments(image(root), ["clocksource=tsc"], [])
    assert (root / DEFAULTS).read_bytes() == os.fsencode(after)
    revert_arguments(image(root))
    assert (root / DEFAULTS).read_bytes() == os.fsencode(before)


@pytest.mark.parametrize("family", RELEASES)
@pytest.mark.parametrize(
    "defaults",
    [
        f'{L}="a clocksource=xen"\r\n{D}="quiet"\r\n',
        f'{L}="a ds=nocloud;s=x"\n{D}="clocksource=xen"\n',
        f'{L}="a #b"\n',
        f'{L}="\n  a\n  b\n"\n',
        f"{L}='a \\\n clocksource=xen \\\n b'\n",
        f"{L}='a\t\"clocksource=xen\"\tb'\n",
        f'export "{L}=a clocksource=xen"\n',
        f"set -u\necho hello\nIFS=:\n{L}=a\n",
        f"{L}=$(cat <<END\na clocksource=xen\nEND\n)\n",
        f'add() {{ {L}="${L} $1"; }}\nadd a\nadd clocksource=xen\n',
        f': "${{{L}:=a clocksource=xen}}"\n',
        "",
    ],
)
def test_unusual_spellings(family, defaults, tmp_path):
    case = grub_oracle.Case("", {"etc/os-release": RELEASES[family], DEFAULTS: defaults}, TSC, "ok")
    root = write(tmp_path, case.files)
    edit_arguments(image(root), TSC, [])
    assert not edit_arguments(image(root), TSC, []).changed
    assert grub_oracle.judge(case, root) == []
    revert_arguments(image(root))
    assert (root / DEFAULTS).read_bytes() == defaults.encode()


@pytest.mark.parametrize("family", ["debian", "redhat"])
@pytest.mark.parametrize(
    ("defaults", "code", "named"),
    [
        (f'{L}="a" no-such-command\n', "defaults_broken", "no-such-command"),
        (f"{L} = a\n", "defaults_broken", "/etc/default/grub"),
        (f"{L}=a\r\n\r\n", "defaults_broken", "Windows line endings"),
        (f"\ufeff# comment\n{L}=a\n", "defaults_broken", "byte order mark"),
        (f"{L}=a\nexit 0\n", "defaults_broken", "exited with 0"),
        (f"{L}='a=\"b'\n", "defaults_broken", 'reject the "'),
        (f"{L}='a\\'\n", "defaults_broken", "backslash at the end"),
        (f"{D}='a\\'\n", "defaults_broken", "backslash at the end"),
        (f"{L}='a|b'\n", "defaults_broken", "reject the |"),
        (f"readonly {L}=$(echo clocksource=xen)\n", "defaults_not_editable", "add clocksource=tsc tsc=reliable"),
        (f"{L}=a\n".encode("utf-16").decode("latin-1"), "unreadable_file", "/etc/default/grub"),
    ],
)
def test_file_that_cannot_work_is_refused(family, defaults, code, named, tmp_path):
    before = snapshot(with_defaults(tmp_path, family, defaults))
    with pytest.raises(Refusal) as refusal:
        edit_arguments(image(tmp_path), TSC, [])
    assert (refusal.value.code, snapshot(tmp_path)) == (code, before)
    assert named in with_quote(refusal.value)


@pytest.mark.parametrize("script", ["no-such-command\n", f"{L}='a=\"b'\n", f"{D}='a \\'\n"])
def test_refusal_names_the_drop_in_at_fault(script, tmp_path):
    drop_ins = {f"{DEFAULTS}.d/{name}.cfg": text for name, text in (("a", "A=1"), ("b", script), ("c", "C=1"))}
    root = write(with_defaults(tmp_path, "debian", f"{L}=a\n"), drop_ins)
    message = str(refusal_of(root, lambda: edit_arguments(image(root), TSC, [])))
    assert [name in message for name in drop_ins] == [False, True, False]


@pytest.mark.parametrize(("option", "code"), [("add", "line_too_long"), ("remove", "bad_argument")])
def test_thousands_of_words_are_refused_before_any_file_is_read(option, code, tmp_path):
    arguments = {"add": [], "remove": [], option: [f"word{number}" for number in range(3000)]}
    assert refusal_of(tmp_path, lambda: edit_arguments(image(tmp_path), **arguments)).code == code


def test_script_that_never_ends_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("ansible_collections.timekeeping.linux.plugins.module_utils._boot.shell.TIMEOUT_S", 0.2)
    with pytest.raises(Refusal, match="ran over"):
        edit_arguments(image(with_defaults(tmp_path, "debian", "sleep 600\n")), TSC, [])


BAD_WORDS = ["", "a b", "a\n", "a=$(id)", "a=`id`", "a;b", "a='b'", 'a="b"', "a\\", "a=*", "--", "=a", "é", "root=/x"]


@pytest.mark.parametrize(
    ("add", "remove"),
    [
        *[([word], []) for word in BAD_WORDS],
        *[([], [word]) for word in BAD_WORDS],
        (["a_b=1"], ["a-b=1"]),
        (["clocksource=tsc", "clocksource=hpet"], []),
    ],
)
def test_bad_argument(add, remove, tmp_path):
    with pytest.raises(Refusal) as refusal:
        edit_arguments(image(tmp_path), add, remove)
    assert refusal.value.code == "bad_argument"


@pytest.mark.parametrize("defaults", [f"{L}=a\n", f"{L}=$(echo a)\n", f"{L}=a\\ b\n", f'cat <<E\n{L}="\nE\n{L}=a #"\n'])
def test_argument_that_names_a_program_is_not_run(defaults, tmp_path):
    host = Host(tmp_path, "redhat", defaults)
    program = write(tmp_path, {"program": f"#!/bin/sh\ntouch {tmp_path}/ran\n"}) / "program"
    program.chmod(0o755)
    write(host.root, {DEFAULTS: f"PATH={tmp_path}:$PATH\n{defaults}"})
    assert "program" in edit_arguments(live(host.root), ["first=1", "program"], []).after
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("family", ["debian", "redhat"])
@pytest.mark.parametrize(
    ("add", "remove", "expected"),
    [
        ([], ["tsc=unstable"], "clock=pit clocksource=xen tsc=x a_b=1_2 vdso vdso=0 -- vdso"),
        ([], ["tsc", "vdso", "clock"], "clocksource=xen a_b=1_2 -- vdso"),
        ([], ["a-b=1_2", "vdso=0"], "clock=pit clocksource=xen tsc=unstable tsc=x vdso -- vdso"),
        (["tsc=x"], ["tsc", "a_b=1-2", "vdso"], "clock=pit clocksource=xen tsc=x a_b=1_2 -- vdso"),
    ],
)
def test_remove(family, add, remove, expected, tmp_path):
    defaults = f'{L}="clock=pit clocksource=xen tsc=unstable tsc=x"\n{D}="a_b=1_2 vdso vdso=0 -- vdso"\n'
    edit_arguments(image(with_defaults(tmp_path, family, defaults)), add, remove)
    assert observe(tmp_path).lines["generated"] == expected.split()


def test_filter_follows_later_edits_of_the_defaults(tmp_path):
    root = with_defaults(tmp_path, "debian", f'{L}="a clocksource=xen"\n')
    edit_arguments(image(root), TSC, [])
    write(root, {DEFAULTS: f"{L}='b=\"x clocksource=y\" clocksource=hpet'\n{D}='clocksource=xen c'\n"})
    assert observe(root).lines["generated"] == ["b=x clocksource=y", *TSC, "c"]


def test_suse_gets_the_words_where_its_own_tools_look(tmp_path):
    root = with_defaults(tmp_path, "suse", f'{D}="quiet"\n{L}=""\n')
    edit_arguments(image(root), TSC, [])
    assert (root / DEFAULTS).read_text() == f'{D}="quiet clocksource=tsc tsc=reliable"\n{L}=""\n'
