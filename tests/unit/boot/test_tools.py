"""ostree and Proxmox, with stand-ins for their tools, and bootc images. tests/lab has the real ostree."""

import shlex
import subprocess
import tomllib

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError

from tests.support.boot import RECORD, TSC, Host, efi_variable, image, install, live, refusal_of, replace, unpack, write
from tests.support.grub_oracle import snapshot

ENTRY = "boot/loader/entries/ostree-2.conf"
SET_KARGS = """#!/bin/sh -e
[ "$1 $2 $3" = "admin instutil set-kargs" ]
shift 3
sed -i "s|^options.*|options $(echo "$*" | sed s/--append=//g)|" {entry}
"""
KARGS = "usr/lib/bootc/kargs.d"


def failure_of(root, action):
    before = snapshot(root)
    with pytest.raises(TimekeepingError) as failure:
        action()
    assert snapshot(root) == before
    return failure.value


@pytest.fixture
def ostree(tmp_path):
    root = unpack("refused-ostree", tmp_path)
    replace(root / "boot/loader/entries/ostree-1.conf", "version 5.14.0-427.el9.x86_64", "version 9")
    write(root, {ENTRY: "version 10\nlinux /k\noptions root=/x clocksource=xen ostree=/a\n"})
    install(root / "usr/bin/ostree", SET_KARGS.format(entry=shlex.quote(str(root / ENTRY))))
    return write(root, {"proc/cmdline": "root=/x clocksource=xen ostree=/a"})


def test_ostree_edits_the_deployment_that_boots_next(ostree):
    original = snapshot(ostree)
    preview = edit_arguments(live(ostree, check_mode=True), TSC, [])
    assert snapshot(ostree) == original
    result = edit_arguments(live(ostree), TSC, [])
    assert (result, result.bootloader, result.reboot_required) == (preview, "ostree", True)
    assert result.after == ["root=/x", "clocksource=tsc", "ostree=/a", "tsc=reliable"]
    assert [change.name for change in result.files] == [f"{ENTRY} (default entry)"]
    assert not edit_arguments(live(ostree), TSC, []).changed
    revert_arguments(live(ostree))
    assert snapshot(ostree) == original


@pytest.mark.parametrize("tool", ["exit 1", "exit 0"])
def test_ostree_that_does_nothing_is_a_failure(ostree, tool):
    install(ostree / "usr/bin/ostree", f"#!/bin/sh\n{tool}\n")
    assert failure_of(ostree, lambda: edit_arguments(live(ostree), TSC, [])).code == "tool_failed"


def test_old_ostree_that_cannot_edit_the_booted_deployment(ostree):
    install(ostree / "usr/bin/ostree", "#!/bin/sh\necho 'error: Attempting to remove booted deployment' >&2; exit 1\n")
    original = snapshot(ostree)
    assert " ".join(edit_arguments(live(ostree), TSC, []).after) in (ostree / ENTRY).read_text()
    assert "clocksource=tsc" in (ostree / ENTRY).read_text()
    revert_arguments(live(ostree))
    assert snapshot(ostree) == original
    write(ostree, {"boot/loader/grub.cfg": "menuentry a {\nlinux /k root=/x ostree=/a\n}\n"})
    assert "rpm-ostree kargs" in str(refusal_of(ostree, lambda: edit_arguments(live(ostree), TSC, [])))


def test_ostree_refusals(ostree):
    assert refusal_of(ostree, lambda: edit_arguments(live(ostree), [], ["ostree"])).code == "bad_argument"
    edit_arguments(live(ostree), TSC, [])
    write(ostree, {"run/ostree/staged-deployment": ""})
    for action in (lambda: edit_arguments(live(ostree), TSC, []), lambda: revert_arguments(live(ostree))):
        assert refusal_of(ostree, action).code == "deployment_staged"


@pytest.fixture
def bootc(tmp_path):
    files = {
        "etc/os-release": "ID=centos\nOSTREE_VERSION=9\n",
        f"{KARGS}/10-console.toml": '# a "comment"\nkargs = [\n  "console=ttyS0", # ]\n  \'a=#1\',\n]\n',
        f"{KARGS}/20-arm.toml": 'kargs = ["tsc=reliable", "b"]\r\nmatch-architectures = ["aarch64"]\r\n',
    }
    return write(tmp_path, files)


def test_bootc_image_gets_a_file_in_kargs_d(bootc):
    original = snapshot(bootc)
    result = edit_arguments(image(bootc), [*TSC, "console=ttyS0"], ["notsc"])
    assert (result.bootloader, result.after) == ("bootc", ["console=ttyS0", "a=#1", *TSC])
    assert (result.regenerate_required, result.reboot_required) == (False, False)
    assert tomllib.loads((bootc / KARGS / "zz-timekeeping.toml").read_text()) == {"kargs": TSC}
    assert not edit_arguments(image(bootc), TSC, []).changed
    assert edit_arguments(image(bootc), ["clocksource=hpet"], ["tsc=x"]).after[2:] == [
        "tsc=reliable",
        "clocksource=hpet",
    ]
    revert_arguments(image(bootc))
    assert snapshot(bootc) == original


@pytest.mark.parametrize(
    ("files", "code", "named"),
    [
        ({f"{KARGS}/30.toml": 'kargs = ["clocksource=hpet"]'}, "argument_not_editable", "30.toml"),
        ({f"{KARGS}/30.toml": 'kargs = "a"'}, "unreadable_file", "30.toml"),
        ({f"{KARGS}/30.toml": 'kargs = ["a"]\nother = 1'}, "unreadable_file", "30.toml"),
        ({"ostree/deploy/default/x": ""}, "unsupported_bootloader", "rpm-ostree kargs"),
    ],
)
def test_bootc_refusals(bootc, files, code, named):
    refusal = refusal_of(write(bootc, files), lambda: edit_arguments(image(bootc), TSC, []))
    assert (refusal.code, named in str(refusal)) == (code, True)


def test_bootc_edit_that_was_moved_or_deployed_is_not_called_undone(bootc, tmp_path_factory):
    edit_arguments(image(bootc), TSC, [])
    (bootc / KARGS / "zz-timekeeping.toml").rename(bootc / KARGS / "50.toml")
    assert "50.toml still adds" in str(refusal_of(bootc, lambda: revert_arguments(image(bootc))))
    host = write(unpack("refused-ostree", tmp_path_factory.mktemp("host")), {RECORD: (bootc / RECORD).read_text()})
    assert refusal_of(host, lambda: revert_arguments(live(host))).code == "undo_incomplete"


def test_bootc_as_a_package_does_not_decide_the_boot(tmp_path):
    root = write(unpack("el9-bls", tmp_path), {f"{KARGS}/.keep": ""})
    assert edit_arguments(image(root), TSC, []).bootloader == "grub-bls"


PARTITIONS = ["dev/disk/by-uuid/AAAA-0001", "dev/disk/by-uuid/AAAA-0002"]
REFRESH = {
    "grub": "mkdir -p $each/grub; usr/sbin/grub-mkconfig -o $each/grub/grub.cfg",
    "systemd-boot": "mkdir -p $each/loader/entries; echo 'default proxmox-*' >$each/loader/loader.conf\n"
    "printf 'options  %s\\nlinux /k\\n' \"$(head -1 etc/kernel/cmdline)\" >$each/loader/entries/proxmox-6.conf",
}


class Proxmox(Host):
    """Directories stand for its partitions, of which a third is missing."""

    def __init__(self, directory, loader):
        super().__init__(directory)
        self.loader = loader
        files = {
            "etc/kernel/proxmox-boot-uuids": "AAAA-0001\nAAAA-0002\nAAAA-0003\n",
            "etc/kernel/cmdline": " ".join(self.boots()) + "\nignored clocksource=pit\n",
            **(efi_variable("LoaderInfo", "systemd-boot 252") if loader == "systemd-boot" else {}),
        }
        write(self.root, files)
        install(self.root / "usr/bin/unshare", '#!/bin/sh\nshift\nexec "$@"\n')
        install(self.root / "usr/bin/mount", '#!/bin/sh\nrm -rf "$4"\ncp -R "$3" "$4"\n')
        self.refreshes(PARTITIONS)
        subprocess.run([self.tool, "refresh"], check=True)

    def refreshes(self, partitions):
        self.tool = self.root / "usr/sbin/proxmox-boot-tool"
        loop = f"for each in {' '.join(partitions)}; do {REFRESH[self.loader]}; done"
        install(self.tool, f'#!/bin/sh -e\n[ "$*" = refresh ]\ncd {shlex.quote(str(self.root))}\n{loop}\n')

    def entries(self):
        pattern = "grub/grub.cfg" if self.loader == "grub" else "loader/entries/*"
        return [next((self.root / partition).glob(pattern)) for partition in PARTITIONS]


@pytest.fixture(params=list(REFRESH))
def proxmox(request, tmp_path):
    return Proxmox(tmp_path, request.param)


def test_proxmox_gets_the_words_on_every_partition(proxmox):
    root, original = proxmox.root, snapshot(proxmox.root)
    preview = edit_arguments(live(root, check_mode=True), TSC, [])
    assert snapshot(root) == original
    result = edit_arguments(live(root), TSC, [])
    assert (result, result.bootloader, result.reboot_required) == (preview, "proxmox-boot-tool", True)
    assert sorted(result.after) == sorted(["root=/dev/vda1", "ro", "quiet", "a=1", *TSC])
    assert all(" ".join(result.after) in " ".join(entry.read_text().split()) for entry in proxmox.entries())
    assert not edit_arguments(live(root), TSC, []).changed
    revert_arguments(live(root))
    assert snapshot(root) == original


def test_proxmox_partition_that_is_skipped_fails_the_task(proxmox):
    proxmox.refreshes(PARTITIONS[:1])
    assert PARTITIONS[1] in str(failure_of(proxmox.root, lambda: edit_arguments(live(proxmox.root), TSC, [])))


def test_proxmox_entry_with_a_word_that_a_refresh_would_lose(proxmox):
    replace(proxmox.entries()[1], "quiet", "quiet nosmt")
    refusal = refusal_of(proxmox.root, lambda: edit_arguments(live(proxmox.root), TSC, []))
    assert (refusal.code, "nosmt" in str(refusal)) == ("menu_would_lose_arguments", True)
