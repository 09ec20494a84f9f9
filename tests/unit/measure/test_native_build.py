"""The committed builds are what the C in native/ compiles to."""

import shutil
import subprocess
import sys

import pytest

from tests.support.controller import REPOSITORY

GENERATED = "plugins/module_utils/_measure"


def check(root):
    return subprocess.run(
        [sys.executable, root / "native/build.py", "--check"], capture_output=True, text=True, check=False
    )


@pytest.fixture
def copy(tmp_path):
    for part in ("native", GENERATED):
        shutil.copytree(REPOSITORY / part, tmp_path / part)
    return tmp_path


def test_a_rebuild_in_another_directory_gives_the_same_bytes(copy):
    done = check(copy)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("native/warp.c", "(1 << 28)", "(1 << 27)"),
        (f"{GENERATED}/builds.py", '"s390x": """\ne', '"s390x": """\nf'),
        (f"{GENERATED}/builds.py", "getauxval", "getauxvax"),
    ],
)
def test_any_difference_fails_the_check(copy, name, old, new):
    edited = (copy / name).read_text().replace(old, new)
    (copy / name).write_text(edited)
    done = check(copy)
    assert done.returncode == 1
    assert "Not what native/ builds: builds.py." in done.stderr
    assert (copy / name).read_text() == edited
