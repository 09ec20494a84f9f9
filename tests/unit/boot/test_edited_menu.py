"""Which lines of a menu take an edit, and which stay as they are."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import DEFAULTS, TSC, Host, live, refusal_of, replace, write
from tests.support.grub_oracle import observe, snapshot

MENU = """\
set default="${saved_entry}"
### BEGIN /etc/grub.d/10_linux ###
menuentry 'New' {
\tlinux16 /vmlinuz-2  root=/dev/vda1 ro\tnotsc  clocksource=xen acpi_osi="Windows 2017" LANG=C $tuned_params # notsc
\tinitrd16 /initramfs-2.img
}
menuentry 'Old' {
\tlinux16 /vmlinuz-1 root=/dev/vda1 \\
\t\tnotsc -- single
}
menuentry 'Bare' { linuxefi /vmlinuz-0-rescue; }
### BEGIN /etc/grub.d/20_memtest86+ ###
menuentry 'Memory' { linux16 /memtest86+ notsc; }
### BEGIN /etc/grub.d/30_os-prober ###
menuentry 'Other' { linux /vmlinuz root=/dev/vdb1 notsc; }
"""
EDITED = (
    MENU.replace("ro\tnotsc  clocksource=xen", "ro\tclocksource=tsc ")
    .replace("$tuned_params", "$tuned_params tsc=reliable")
    .replace("notsc -- single", "clocksource=tsc tsc=reliable -- single")
    .replace("rescue;", "rescue clocksource=tsc tsc=reliable;")
)


@pytest.fixture(params=["redhat", "openeuler"])
def host(request, tmp_path):
    host = Host(tmp_path, request.param, 'GRUB_CMDLINE_LINUX="quiet"\n')
    write(host.root, {host.menu: MENU})
    return host


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_the_words_of_this_systems_lines_change(host, ending):
    write(host.root, {host.menu: MENU.replace("\n", ending)})
    original = snapshot(host.root)
    edit_arguments(live(host.root), TSC, ["notsc"])
    assert host.menu.read_bytes().decode() == EDITED.replace("\n", ending)
    assert (observe(host.root).lines["generated"], host.generator_runs()) == (["quiet", *TSC], 0)
    revert_arguments(live(host.root))
    assert snapshot(host.root) == original


def test_kernel_that_copied_the_default_entry_is_reverted_too(host):
    before = edit_arguments(live(host.root), TSC, ["notsc"]).before
    entry = EDITED[EDITED.index("menuentry 'New'") : EDITED.index("menuentry 'Old'")]
    replace(host.menu, entry, entry.replace("vmlinuz-2", "vmlinuz-3").replace("LANG=C", "LANG=C theirs") + entry)
    assert revert_arguments(live(host.root)).after == [*before, "theirs"]
    assert "=tsc" not in host.menu.read_text()


def test_missing_defaults_are_made_and_removed(host):
    (host.root / DEFAULTS).unlink()
    original = snapshot(host.root)
    edit_arguments(live(host.root), TSC, [])
    assert observe(host.root).lines["generated"] == TSC
    revert_arguments(live(host.root))
    assert snapshot(host.root) == original


def test_kiwis_menu_that_a_kernel_upgrade_has_regenerated(tmp_path):
    host = Host(tmp_path, "suse")
    original = snapshot(host.root)
    replace(host.menu, "  linux ", "  $linux ")
    edit_arguments(live(host.root), TSC, [])
    assert (host.generator_runs(), "$linux " in host.menu.read_text()) == (0, True)
    host.regenerate()
    revert_arguments(live(host.root))
    assert snapshot(host.root) == original


XEN_ENTRY = """\
### BEGIN /etc/grub.d/20_linux_xen ###
menuentry 'Xen' --id xen {
  multiboot2 /xen.gz placeholder clocksource=pit
  module2 /vmlinuz placeholder root=/dev/vda1 ro console=hvc0
  module2 --nounzip /initrd
}
"""


def test_xen_entry_whose_words_come_from_another_variable(tmp_path):
    host = Host(tmp_path, defaults="GRUB_CMDLINE_LINUX_XEN_REPLACE=console=hvc0\n")
    write(host.root, {host.menu: host.menu.read_text() + XEN_ENTRY})
    edit_arguments(live(host.root), TSC, [])
    assert (host.boots()[-2:], host.menu.read_text().endswith(XEN_ENTRY)) == (TSC, True)

    replace(host.menu, 'default="0"', 'default="xen"')
    refusal = refusal_of(host.root, lambda: edit_arguments(live(host.root), TSC, []))
    assert (refusal.code, "GRUB_CMDLINE_LINUX_XEN_REPLACE" in str(refusal)) == ("argument_not_editable", True)


def test_snapshot_entries_are_left_alone_and_named_if_they_keep_the_words(tmp_path):
    host = Host(tmp_path)
    history = "menuentry 'Monday' {{\n  linux /k root=ZFS=rpool/ROOT/a@monday ro {}\n}}\n"
    menu = host.menu.read_text() + history.format("quiet")
    write(host.root, {host.menu: menu})
    edit_arguments(live(host.root), TSC, [])
    assert host.menu.read_text().endswith(history.format("quiet"))
    assert (revert_arguments(live(host.root)).notes, host.menu.read_text()) == ([], menu)

    edit_arguments(live(host.root), TSC, [])
    replace(host.menu, history.format("quiet"), history.format(" ".join(TSC)))
    write(host.menu.parent, {"grub-btrfs.cfg": history.format("tsc=reliable")})
    in_menu, beside = revert_arguments(live(host.root)).notes
    assert in_menu.startswith("These entries keep clocksource=tsc tsc=reliable: /boot/grub/grub.cfg, line 8.")
    assert beside.startswith("These entries keep tsc=reliable: /boot/grub/grub-btrfs.cfg, line 2.")
