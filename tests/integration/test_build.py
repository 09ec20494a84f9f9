"""scripts/build. tests/integration/test_audit.py installs its tarball and runs it."""

import json
import os
import shutil
import subprocess
import tarfile

import pytest

from tests.support.controller import REPOSITORY
from tests.support.tool import tool_bytes

ADDRESS = "https://example.invalid/group/clocks.git"


def build(root, directory, *arguments):
    command = [root / "scripts/build", *arguments]
    return subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)


def test_the_tarball_has_the_address_and_no_stray_file(tmp_path):
    clone = tmp_path / "a clone"
    shutil.copytree(REPOSITORY, clone, ignore=shutil.ignore_patterns(".*", "tests", "clock-report"))
    (clone / "scripts/env").write_text('#!/bin/sh\nshift\nexec "$@"\n')  # the tools are already on PATH
    for stray in ("hosts.ini", "docs/.role.md.swp", "docs/fix.md~", "plugins/modules/__pycache__/old.pyc"):
        (clone / stray).parent.mkdir(exist_ok=True)
        (clone / stray).touch()

    done = build(clone, tmp_path, f"--repository={ADDRESS}", "--output", "new directory")

    assert done.returncode == 0, done.stderr
    tool, path = sorted((tmp_path / "new directory").iterdir())
    assert (tool.name, tool.read_bytes(), os.access(tool, os.X_OK)) == ("timekeeping", tool_bytes(), True)
    with tarfile.open(path) as tarball:
        names = set(tarball.getnames())
        assert json.load(tarball.extractfile("MANIFEST.json"))["collection_info"]["repository"] == ADDRESS
    assert {name for name in names if "/" not in name} == {
        *("MANIFEST.json", "FILES.json", "CHANGELOG.rst", "CONTRIBUTING.md", "COPYING", "README.md"),
        *("changelogs", "deploy", "docs", "meta", "native", "playbooks", "plugins", "roles"),
    }
    assert [name for name in names if any(part in name for part in ("/.", "~", "__pycache__", "molecule"))] == []
    assert (clone / "galaxy.yml").read_text() == (REPOSITORY / "galaxy.yml").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--repository is required"),
        (["--repository"], "--repository needs a value"),
        (["--repository", "--output", "out"], "--repository needs a value"),
        (["--repository", "git@example.invalid:clocks.git"], "must be an http:// or https:// address"),
        (["--repository", "https://me:secret@example.invalid/clocks"], "no user name, password"),
        (["--repository", f'{ADDRESS}"\nversion: 9.0.0'], "space or quote"),
        (["--repository", ADDRESS, "--output", "file"], "--output must be a directory"),
        (["--repository", ADDRESS, "--force"], "unknown argument: --force"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, arguments, message):
    (tmp_path / "file").touch()
    done = build(REPOSITORY, tmp_path, *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
