"""A full disk is reported by its own path, and no file that is in order gets the blame."""

import json
import os
import subprocess
import sys
import tarfile

import pytest

from tests.support import grub_oracle, hosts
from tests.support.boot import DEFAULTS, Host
from tests.support.measuring import require

pytestmark = pytest.mark.system

PROGRAM = """
import json, sys, tempfile
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import Target, edit_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._saved.observe import observe_saved
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root

tempfile.gettempdir()  # or Python would skip a directory that is full from the start
with open("tmp/filler", "wb") as filler:
    filler.write(bytes(int(sys.argv[2])))
try:
    eval(sys.argv[1])
    print(json.dumps([None, ""]))
except TimekeepingError as error:
    print(json.dumps([error.code, str(error)]))
"""
SIZE, PAGE = 256 << 10, 4096
EDIT = "edit_arguments(Target(Root('root'), True), ['clocksource=tsc'], [])"


def with_free_pages(directory, expression, pages):
    (directory / "tmp").mkdir()
    mount = f'mount -t tmpfs -o size={SIZE} none "$TMPDIR" && exec "$@"'
    python = [sys.executable, "-B", "-c", PROGRAM, expression, str(SIZE - pages * PAGE)]
    environment = {**os.environ, "TMPDIR": str(directory / "tmp"), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [require("unshare"), "--mount", "sh", "-c", mount, "sh", *python]
    return json.loads(subprocess.check_output(command, cwd=directory, env=environment))


def assert_blames_tmpdir(directory, code, message):
    assert code == "no_space"
    assert f"The temporary directory {directory / 'tmp'} is full" in message
    assert "TMPDIR" in message


@pytest.mark.parametrize("pages", [0, 1], ids=["no room for the defaults", "no room for the shell's output"])
def test_the_defaults_are_not_blamed(tmp_path, pages):
    host = Host(tmp_path)
    before = grub_oracle.snapshot(host.root)
    code, message = with_free_pages(tmp_path, EDIT, pages)
    assert_blames_tmpdir(tmp_path, code, message)
    assert DEFAULTS not in message
    assert grub_oracle.snapshot(host.root) == before


def test_broken_defaults_are_still_blamed_where_there_is_room(tmp_path):
    (Host(tmp_path).root / DEFAULTS).write_text('GRUB_CMDLINE_LINUX="open\n')
    assert with_free_pages(tmp_path, EDIT, 32)[0] == "defaults_broken"


def test_an_archive_is_not_blamed(tmp_path):
    with tarfile.open(tmp_path / "sos.tar.gz", "w:gz") as archive:
        archive.add(hosts.write_files(tmp_path / "sos", hosts.ON_HPET), "sos")
    assert_blames_tmpdir(tmp_path, *with_free_pages(tmp_path, "observe_saved('sos.tar.gz', None)", 0))
