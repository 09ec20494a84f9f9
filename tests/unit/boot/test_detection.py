"""Which bootloader a root has, which file is its menu, and which entry that boots."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.grub_menu import read_menu
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal

from tests.support.boot import DEFAULTS, RELEASES, TSC, Host, efi_variable, image, live, refusal_of, unpack, write
from tests.support.grub_oracle import snapshot

DEBIAN = {"etc/os-release": RELEASES["debian"], DEFAULTS: ""}
SYSTEMD_BOOT = {"boot/loader/loader.conf": "", "boot/loader/entries/a.conf": "linux /k\noptions root=/x\n"}


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({**DEBIAN, "etc/kernel/proxmox-boot-uuids": ""}, "proxmox-boot-tool"),
        ({**DEBIAN, "etc/kernel/install.conf": "layout=uki\n"}, "unified kernel image"),
        ({**SYSTEMD_BOOT, "boot/EFI/Linux/a.efi": ""}, "unified kernel image"),
        ({**DEBIAN, "etc/zipl.conf": ""}, "zipl"),
        ({**DEBIAN, "ostree/deploy/x": ""}, "rpm-ostree kargs"),
        ({"etc/os-release": "ID=flatcar\n"}, "Flatcar"),
        ({"etc/os-release": "ID=photon\n", DEFAULTS: ""}, "GRUB as photon(?!.*mkconfig)"),
        ({"etc/os-release": "ID=xenenterprise\nID_LIKE=rhel\n"}, "xen-cmdline --set-dom0"),
        ({"etc/os-release": RELEASES["redhat"], "boot/grub/grub.cfg": "", DEFAULTS: ""}, "not generated from"),
        ({"etc/os-release": "ID=mariner\n", "boot/grub2/grub.cfg": "menuentry a { linux /k; }"}, "not generated from"),
        ({"etc/update-extlinux.conf": "", "boot/extlinux.conf": ""}, "default_kernel_opts.*update-extlinux"),
        ({**DEBIAN, "boot/grub/menu.lst": ""}, "GRUB legacy"),
        ({**DEBIAN, "etc/fstab": "LABEL=boot /boot/ ext4 defaults 0 2\n"}, "not mounted"),
        ({**DEBIAN, "etc/machine-config-daemon/x": ""}, "MachineConfig"),
        ({"etc/os-release": "ID=sl-micro\nID_LIKE=suse\n", DEFAULTS: ""}, "transactional-update"),
        ({"etc/os-release": RELEASES["suse"], "etc/sysconfig/bootloader": 'LOADER_TYPE="grub2-bls"'}, "grub2-bls"),
        ({"boot/grub/menu.lst": ""}, "GRUB legacy"),
        ({"boot/extlinux/extlinux.conf": ""}, "extlinux"),
        ({}, "No bootloader"),
    ],
)
def test_refused_by_name_with_the_words_to_add(files, named, tmp_path):
    before = snapshot(write(tmp_path, files))
    with pytest.raises(Refusal, match=f"{named}.*add clocksource=tsc tsc=reliable and remove notsc") as refusal:
        edit_arguments(image(tmp_path), TSC, ["notsc"])
    assert (refusal.value.code, snapshot(tmp_path)) == ("unsupported_bootloader", before)
    assert "clocksource_persist_method=service" in str(refusal.value)
    without_words = refusal_of(tmp_path, lambda: edit_arguments(image(tmp_path), ["clocksource=tsc"], []))
    assert "reliable" not in str(without_words)


def test_with_two_bootloaders_the_firmware_decides(tmp_path):
    host = Host(tmp_path)
    write(host.root, SYSTEMD_BOOT)
    with pytest.raises(Refusal) as refusal:
        edit_arguments(image(host.root), TSC, [])
    assert refusal.value.code == "ambiguous_bootloader"
    assert edit_arguments(live(host.root, check_mode=True), TSC, []).bootloader == "grub"
    write(host.root, efi_variable("LoaderInfo", "systemd-boot 252"))
    assert edit_arguments(live(host.root, check_mode=True), TSC, []).bootloader == "systemd-boot"


@pytest.mark.parametrize(
    "files", [{DEFAULTS: "GRUB_ENABLE_BLSCFG=true\n"}, {"etc/grub.d/10_linux": 'GRUB_ENABLE_BLSCFG="true"\n'}]
)
def test_generator_may_not_turn_entry_files_on(files, tmp_path):
    host = Host(tmp_path, "redhat")
    with pytest.raises(Refusal) as refusal:
        edit_arguments(live(write(host.root, files)), TSC, [])
    assert (refusal.value.code, host.generator_runs()) == ("ambiguous_bootloader", 0)


@pytest.mark.parametrize("stub", [False, True])
def test_menu_on_the_efi_partition_is_written_unless_it_only_redirects(stub, tmp_path):
    host = Host(tmp_path, "redhat")
    on_efi = host.root / "boot/efi/EFI/centos/grub.cfg"
    write(host.root, {on_efi: "configfile $prefix/grub.cfg\n" if stub else host.menu.read_text()})
    write(host.root, {"sys/firmware/efi/systab": ""})
    (host.root / "etc/grub2-efi.cfg").symlink_to("../boot/efi/EFI/centos/grub.cfg")
    edit_arguments(live(host.root), TSC, [])
    assert ["clocksource=tsc" in menu.read_text() for menu in (host.menu, on_efi)] == [stub, not stub]


def test_locale_that_el7_copies_into_entries_is_no_loss(tmp_path):
    host = Host(tmp_path, "redhat")
    write(host.root, {host.menu: host.menu.read_text().replace("a=1", "a=1 LANG=en_US.UTF-8")})
    assert edit_arguments(live(host.root, check_mode=True), TSC, []) == edit_arguments(live(host.root), TSC, [])


def test_image_needs_generating_until_it_has_a_menu(tmp_path):
    host = Host(tmp_path)
    host.menu.unlink()
    for changed in (True, False):
        result = edit_arguments(image(host.root), TSC, [])
        assert (result.changed, result.regenerate_required, host.generator_runs()) == (changed, True, 0)
    host.regenerate()
    result = edit_arguments(image(host.root), TSC, [])
    assert (result.changed, result.regenerate_required, result.after) == (False, False, host.boots())


def test_image_without_a_menu_has_no_default_entry(tmp_path):
    result = edit_arguments(image(unpack("debian-stock", tmp_path)), TSC, [])
    assert (result.before, result.after, result.regenerate_required) == (None, None, True)


MENU = """
if [ "${next_entry}" ] ; then
   set default="${next_entry}"
else
   set default="${saved_entry}"
fi
function gfxmode {
  set default=9
}
if [ -n "$extra_cmdline" ]; then
  menuentry "Help on bootable snapshot #$snapshot_num" { true; }
fi
if [ "${boot_success}" = "0" ]; then set default=1; fi
set tuned_params="skew_tick=1 nosmt"
menuentry 'It'\\''s { Linux' --class os $menuentry_id_option 'simple' {
  echo 'linux /not this'  # linux /nor this
  linux /k first acpi_osi="Windows 2017" memmap=2G\\$0x18 $tuned_params ${unset} ds=a;s=b
}
submenu 'Advanced' $menuentry_id_option 'advanced' {
  menuentry 'A > B' --id=one {
    if [ "${initrdfail}" = 1 ]; then
      linux16 /k fallback
    else
      linux16 /k second
    fi
  }
  menuentry 'Xen' {
    multiboot2 /xen.gz dom0_mem=1G
    module2 /k placeholder third
    module2 --nounzip /initrd
  }
}
menuentry 'Windows' { chainloader +1 }
"""
FIRST = ["first", '"acpi_osi=Windows 2017"', "memmap=2G$0x18", "skew_tick=1", "nosmt", "ds=a"]


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        *[(saved, FIRST) for saved in ("", "0", "simple", "It's { Linux", "gone", "17")],
        *[(saved, ["second"]) for saved in ("1>0", "advanced>one", "Advanced>A >> B")],
        ("1>Xen", ["placeholder", "third"]),
        ("Windows", None),
    ],
)
def test_default_entry(saved, words):
    assert read_menu(MENU, {"saved_entry": saved, "next_entry": "2"}).words == words
