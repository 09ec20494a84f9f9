"""An image's links and shell code stay inside it."""

import os
import stat

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot import confine
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.shell import Shell
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.shell_text import only_assigns
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import Refusal

from tests.support.boot import DEFAULTS, RECORD, TSC, image, unpack, with_defaults, write
from tests.support.grub_oracle import snapshot


def unavailable(__):
    raise OSError("not on this machine")


@pytest.mark.parametrize("link", [DEFAULTS, "etc/default", "var"])
@pytest.mark.parametrize("relative", [False, True])
def test_symlink_resolves_inside_the_image(link, relative, tmp_path):
    outside = write(tmp_path / "outside", {DEFAULTS: "GRUB_CMDLINE_LINUX=builder\n", "var/file": ""})
    root = write(tmp_path / "image", {"etc/os-release": "ID=rhel\n"})
    inside = root / outside.relative_to("/")
    write(root if link == "var" else inside, {DEFAULTS: "GRUB_CMDLINE_LINUX=image\n"})
    (root / link).parent.mkdir(parents=True, exist_ok=True)
    (root / link).symlink_to("../" * 30 * relative + str(outside / link))
    before = snapshot(outside)
    edit_arguments(image(root), TSC, [])
    assert snapshot(outside) == before
    assert (root / link).is_symlink()
    assert "image clocksource=tsc" in (inside / (RECORD if link == "var" else DEFAULTS)).read_text()


def test_script_reads_the_images_files(tmp_path):
    files = {
        DEFAULTS: 'for f in /etc/boot.d/*; do . "$f"; done\n. /etc/os-release\nGRUB_CMDLINE_LINUX="$A os=$ID k=/etc/k"',
        "etc/boot.d/a": "A=$(cat /etc/secret)\n",
        "etc/secret": "nosmt\n",
    }
    root = write(with_defaults(tmp_path / "an image", "suse", ""), files)
    (root / "etc/secret").chmod(0o600)
    root.chmod(0o700)
    assert not edit_arguments(image(root), ["nosmt", "os=sles", "k=/etc/k"], []).changed
    assert edit_arguments(image(root), ["os=debian"], []).changed


def test_masked_and_dangling_drop_ins_are_passed_over(tmp_path):
    root = unpack("ubuntu-cloud-dropin", tmp_path)
    (root / "etc/default/grub.d/60-masked.cfg").symlink_to("/dev/null")
    (root / "etc/default/grub.d/70-dangling.cfg").symlink_to("gone")
    assert edit_arguments(image(root), TSC, []).changed


def test_fifo_is_refused_and_not_waited_for(tmp_path):
    root = unpack("ubuntu-cloud-dropin", tmp_path)
    os.mkfifo(root / "etc/default/grub.d/60-pipe.cfg")
    with pytest.raises(Refusal, match="60-pipe") as refusal:
        edit_arguments(image(root), TSC, [])
    assert refusal.value.code == "unreadable_file"


@pytest.mark.system
@pytest.mark.parametrize("lacking", [None, "landlock", "read_only_namespace"])
def test_either_means_alone_stops_writes(lacking, tmp_path, monkeypatch):
    if lacking:
        monkeypatch.setattr(confine, lacking, unavailable)
        monkeypatch.setattr(confine, "_drop_privileges", lambda __: None)  # or that would stop the writes
    builder = write(tmp_path / "builder", {"kept": "kept\n"})
    attempts = ["echo x >new", "echo x >>kept", "true >kept", "rm kept", "mv kept moved", "mkdir d", "ln -s kept link"]
    if lacking != "read_only_namespace":
        attempts.append("chmod 600 kept")
    script = "".join(f"(cd {builder} && {attempt}) 2>/dev/null || true\n" for attempt in attempts)
    root = with_defaults(tmp_path / "image", "debian", script)
    before = snapshot(builder)
    assert edit_arguments(image(root), TSC, []).changed
    assert (snapshot(builder), [path.name for path in builder.iterdir()]) == (before, ["kept"])


@pytest.mark.system
def test_script_has_no_privilege(tmp_path):
    script = {"etc/default/grub": 'GRUB_WHO="$(id -u) $(grep CapEff /proc/self/status)"\n'}
    user, __, capabilities = Shell(image(tmp_path).root, bash=False, trusted=False).source(script)["GRUB_WHO"].split()
    assert (user, int(capabilities, 16)) == (str(os.geteuid() or confine.NOBODY), 0)


def test_without_confinement_only_assignments_are_sourced(tmp_path, monkeypatch):
    for means in ("landlock", "read_only_namespace"):
        monkeypatch.setattr(confine, means, unavailable)
    root = unpack("debian-default-wins", tmp_path / "plain")
    assert edit_arguments(image(root), TSC, []).changed
    assert revert_arguments(image(root)).changed

    root = with_defaults(tmp_path / "commands", "debian", f"X=$(touch {tmp_path}/ran)\n")
    with pytest.raises(Refusal) as refusal:
        edit_arguments(image(root), TSC, [])
    assert (refusal.value.code, (tmp_path / "ran").exists()) == ("cannot_confine", False)


@pytest.mark.parametrize(
    ("script", "inert"),
    [
        ("# $(a)\nexport A='b c' B=\"$A ${A} ${A:+$A }\\$x\"; C=d\n", True),
        ("A=${B:-<(c)}", False),
        *[(script, False) for script in ("a", "A=b c", "A=`b`", 'A="$(b)"', "A=b >c", ". /a", "A=b &", "A=(b)")],
        *[(script, False) for script in ("A=${B@P}", "A=${B:C}", "A=${B[C]}", "A=$[B]", "OPTIND=$A", "A=$'b'", 'A="')],
    ],
)
def test_only_assigns(script, inert):
    assert only_assigns(script) == inert


def test_modes_survive(tmp_path):
    root = unpack("el9-bls", tmp_path)
    (root / DEFAULTS).chmod(0o600)
    edit_arguments(image(root), TSC, [])
    assert stat.S_IMODE((root / DEFAULTS).stat().st_mode) == 0o600
