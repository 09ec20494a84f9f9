"""Runs the real ansible-playbook against this checkout."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
COLLECTIONS = REPOSITORY / ".venv" / "collections"
MATRIX = REPOSITORY / ".venv" / "matrix"


def matrix_bin(name):
    """The bin directory of an environment that scripts/install-system made."""
    if not (MATRIX / name / "stamp").exists():
        pytest.skip(f"{name} is not installed: run scripts/install-system")
    return MATRIX / name / "bin"


@dataclass
class Run:
    code: int
    output: str


class Ansible:
    def __init__(self, directory, core="pinned"):
        self.directory = Path(directory)
        self.core = core
        self.bin = Path(sys.executable).parent if core == "pinned" else matrix_bin(f"core-{core}")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        self.environment.update(
            ANSIBLE_COLLECTIONS_PATH=str(COLLECTIONS),
            ANSIBLE_HOME=str(self.directory / ".ansible"),
            ANSIBLE_NOCOLOR="1",
            ANSIBLE_PIPELINING="1",
        )

    def command(self, program, *arguments, timeout=900):
        done = subprocess.run(
            [self.bin / program, *map(str, arguments)],
            cwd=self.directory,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
        return Run(done.returncode, done.stdout)

    def playbook(self, playbook, *arguments, timeout=900):
        """`playbook` is a name, a path, or a list of plays."""
        if isinstance(playbook, list):
            playbook = self.write("playbook.yml", playbook)
        return self.command("ansible-playbook", playbook, *arguments, timeout=timeout)

    def inventory(self, hosts):
        """An inventory file from {name: variables}."""
        hosts = {name: self._with_plain_python(number, host) for number, (name, host) in enumerate(hosts.items())}
        return self.write("inventory.yml", {"all": {"hosts": hosts}})

    def _with_plain_python(self, number, host):
        """Core 2.16 does not quote an interpreter's path, and a checkout's may hold a space."""
        python = str((host or {}).get("ansible_python_interpreter", ""))
        if self.core != "oldest" or " " not in python:
            return host
        wrapper = self.directory / f"python-{number}"
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
        wrapper.chmod(0o755)
        return {**host, "ansible_python_interpreter": str(wrapper)}

    def write(self, name, data):
        (self.directory / name).write_text(json.dumps(data))
        return self.directory / name

    def module(self, name, arguments=None, *options, python=sys.executable, host=None):
        """One module's result, failed or not: on this machine under `python`, or on a host with the given variables."""
        host = host or {"ansible_connection": "local", "ansible_python_interpreter": str(python)}
        tree = self.directory / "results"
        (tree / "target").unlink(missing_ok=True)
        run = self.command(
            "ansible",
            "target",
            *("-i", self.inventory({"target": host})),
            *("-m", f"timekeeping.linux.{name}"),
            *(("-a", json.dumps(arguments)) if arguments else ()),
            *("--tree", tree, *options),
        )
        assert (tree / "target").exists(), run.output
        assert "Traceback" not in run.output, run.output
        return {"failed": run.code != 0, **json.loads((tree / "target").read_text())}
