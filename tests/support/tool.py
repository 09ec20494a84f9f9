"""The command-line tool, as the one file that users get."""

import functools
import subprocess
import sys

from tests.support.controller import REPOSITORY


@functools.cache
def tool_bytes():
    return subprocess.check_output([sys.executable, REPOSITORY / "scripts/write_tool.py"])


def write_tool(directory):
    path = directory / "timekeeping"
    path.write_bytes(tool_bytes())
    path.chmod(0o755)
    return path


def run_tool(path, *arguments, python=sys.executable, launcher=(), stdin=b"", **options):
    """The exit status, and what it printed on each stream."""
    command = [*launcher, python, "-I", "-S", path, *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=120, check=False, **options)
    assert b"Traceback" not in done.stderr
    assert b"bug in the tool" not in done.stderr
    return done.returncode, done.stdout.decode(), done.stderr.decode()
