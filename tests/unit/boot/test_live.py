"""A running GRUB host: its menu, which is edited without the generator, and what the task reports."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError

from tests.support.boot import DEFAULTS, RECORD, TSC, Host, image, live, refusal_of, replace, with_defaults, write
from tests.support.grub_oracle import observe, snapshot

ORIGINAL = ["root=/dev/vda1", "ro", "quiet", "clocksource=xen", "a=1"]


@pytest.fixture(params=["debian", "suse", "arch", "azure"])
def host(request, tmp_path):
    return Host(tmp_path, request.param)


@pytest.fixture
def debian(tmp_path):
    return Host(tmp_path)


def refused(host, add=TSC, remove=(), check_mode=False):
    return refusal_of(host.root, lambda: edit_arguments(live(host.root, check_mode), add, remove))


def test_edit_reboot_revert_reboot(host):
    original = snapshot(host.root)
    rehearsal = edit_arguments(live(host.root, check_mode=True), TSC, ["notsc"])
    assert (snapshot(host.root), host.generator_runs()) == (original, 0)

    result = edit_arguments(live(host.root), TSC, ["notsc"])
    assert result == rehearsal
    assert (result.before, result.after) == (ORIGINAL, host.boots())
    assert sorted(result.after) == sorted(["root=/dev/vda1", "ro", "quiet", "a=1", *TSC])
    assert (result.changed, result.reboot_required, result.regenerate_required) == (True, True, False)

    again = edit_arguments(live(host.root), TSC, ["notsc"])
    assert (again.changed, again.reboot_required, again.files, host.generator_runs()) == (False, True, [], 0)
    edited = snapshot(host.root)
    host.regenerate()
    assert snapshot(host.root) == edited
    host.reboot()
    assert not edit_arguments(live(host.root), TSC, ["notsc"]).reboot_required

    keys = ["clocksource", "tsc", "notsc"]
    rehearsal = revert_arguments(live(host.root, check_mode=True), keys)
    undone = revert_arguments(live(host.root), keys)
    assert undone == rehearsal
    assert (undone.changed, undone.after, undone.reboot_required) == (True, ORIGINAL, True)
    again = revert_arguments(live(host.root), keys)
    assert (again.changed, again.reboot_required, host.generator_runs()) == (False, True, 0)
    host.reboot()
    assert not revert_arguments(live(host.root), keys).reboot_required
    assert snapshot(host.root) == original


@pytest.mark.parametrize("target", [live, image])
def test_nothing_that_the_generator_would_change_is_changed(host, target):
    """It would name another root, drop the words that only the menu has, and switch on a word that waits."""
    replace(host.menu, "root=/dev/vda1", "root=ZFS=tank/ROOT/debian boot=UUID=2 rootflags=noatime nosmt")
    replace(host.root / DEFAULTS, "quiet", "quiet fips=1")
    host.generator.unlink()
    original, words = snapshot(host.root), host.boots()
    result = edit_arguments(target(host.root), TSC, [])
    assert (result.after, result.regenerate_required) == (host.boots(), False)
    assert host.boots() == [*(word.replace("=xen", "=tsc") for word in words), "tsc=reliable"]
    revert_arguments(target(host.root))
    assert snapshot(host.root) == original


@pytest.mark.parametrize("check_mode", [False, True])
class TestForeseen:
    def test_custom_default_entry(self, debian, check_mode):
        replace(debian.menu, "10_linux", "40_custom")
        assert refused(debian, check_mode=check_mode).code == "default_entry_custom"

    def test_default_entry_without_linux(self, debian, check_mode):
        replace(debian.menu, "linux /vmlinuz", "chainloader +1")
        assert refused(debian, check_mode=check_mode).code == "default_entry_unknown"

    def test_word_that_the_generator_writes(self, debian, check_mode):
        assert refused(debian, [], ["ro"], check_mode).code == "argument_not_editable"

    def test_line_that_the_kernel_would_cut(self, debian, check_mode):
        assert refused(debian, ["b=" + "c" * 2000], check_mode=check_mode).code == "line_too_long"

    def test_unmounted_boot(self, debian, check_mode):
        debian.menu.unlink()
        assert refused(debian, check_mode=check_mode).code == "unsupported_bootloader"

    def test_container(self, debian, check_mode):
        write(debian.root, {".dockerenv": ""})
        assert refused(debian, check_mode=check_mode).code == "in_container"
        assert not revert_arguments(live(debian.root, check_mode)).changed

    def test_word_from_tuned(self, tmp_path, check_mode):
        host = Host(tmp_path, "redhat", 'GRUB_CMDLINE_LINUX_DEFAULT="quiet \\$tuned_params"\n')
        replace(host.menu, "set default", 'set tuned_params="skew_tick=1 clocksource=hpet"\nset default')
        assert refused(host, check_mode=check_mode).code == "argument_not_editable"

    def test_no_privilege(self, debian, check_mode, monkeypatch):
        monkeypatch.setattr("os.geteuid", lambda: 54321)
        with pytest.raises(TimekeepingError) as failure:
            edit_arguments(live(debian.root, check_mode), TSC, [])
        assert (type(failure.value), failure.value.code) == (TimekeepingError, "needs_root")


def test_stale_menu_is_edited_although_the_defaults_are_right(debian):
    edit_arguments(live(debian.root), ["mitigations=off"], [])
    replace(debian.root / DEFAULTS, "clocksource=xen", "clocksource=tsc")
    assert edit_arguments(live(debian.root), ["clocksource=tsc"], []).changed
    assert "clocksource=tsc" in debian.boots()
    revert_arguments(live(debian.root), last=True)
    assert "mitigations=off" in debian.boots()


@pytest.mark.parametrize("words", ["notsc", "tsc=reliable", "clocksource=hpet notsc tsc=reliable"])
@pytest.mark.parametrize("family", ["debian", "redhat", "suse"])
def test_words_that_only_the_menu_had_come_back(family, words, tmp_path):
    host = Host(tmp_path, family, 'GRUB_CMDLINE_LINUX="quiet"\n')
    replace(host.menu, "quiet", f"quiet {words}")
    original = host.boots()
    edit_arguments(live(host.root), TSC, ["notsc"])
    assert sorted(host.boots()) == sorted(["root=/dev/vda1", "ro", "quiet", *TSC])
    assert not edit_arguments(live(host.root), TSC, ["notsc"]).changed
    revert_arguments(live(host.root))
    assert host.boots() == original
    assert not revert_arguments(live(host.root)).changed


@pytest.mark.parametrize("family", ["debian", "redhat"])
def test_diff_and_record_show_the_entry_and_not_the_menu(family, tmp_path):
    host = Host(tmp_path, family)
    replace(host.menu, "set default", "password_pbkdf2 admin grub.pbkdf2.secret\nset default")
    files = edit_arguments(live(host.root), TSC, []).files
    assert files[0].before == " ".join(ORIGINAL) + "\n"
    assert "secret" not in repr(files) + (host.root / RECORD).read_text()


def test_only_root_can_read_the_record(debian):
    edit_arguments(live(debian.root), TSC, [])
    assert (debian.root / RECORD).stat().st_mode & 0o777 == 0o600


def test_drop_ins_that_the_defaults_read_themselves(tmp_path):
    """As Azure Linux's do."""
    loop = 'for x in /etc/default/grub.d/*.cfg; do . "$x" || grub_warn "$x"; done\n'
    root = with_defaults(
        tmp_path, "azure", f'GRUB_CMDLINE_LINUX="a"\nGRUB_CMDLINE_LINUX_DEFAULT="\\$kernelopts"\n{loop}'
    )
    write(root, {f"{DEFAULTS}.d/10.cfg": 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX b clocksource=hpet"\n'})
    original = snapshot(root)
    assert "grub2-mkconfig -o /boot/grub2/grub.cfg" in edit_arguments(image(root), TSC, []).notes[0]
    assert observe(root).lines["generated"] == ["a", "b", *TSC, "<kernelopts>"]
    revert_arguments(image(root))
    assert snapshot(root) == original


def test_drop_in_outside_debian_gets_one_after_it(tmp_path):
    host = Host(tmp_path, "arch")
    write(host.root, {f"{DEFAULTS}.d/50.cfg": 'GRUB_CMDLINE_LINUX=""\n'})
    original = snapshot(host.root)
    edit_arguments(live(host.root), TSC, [])
    assert host.boots() == ["root=/dev/vda1", "ro", *TSC, "quiet", "a=1"]
    revert_arguments(live(host.root))
    assert snapshot(host.root) == original
