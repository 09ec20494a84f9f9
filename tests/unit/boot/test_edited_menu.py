"""A menu that is edited in place, as on EL7 and Amazon Linux 2."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import DEFAULTS, TSC, Host, live, replace, write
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
