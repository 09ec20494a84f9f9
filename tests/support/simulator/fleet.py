"""Runs the real role and playbooks against simulated hosts."""

import base64
import json
import re
import shutil

from tests.support.controller import REPOSITORY
from tests.support.simulator.host import SimulatedHost

SIMULATED_ENGINE = """
from tests.support.simulator.action import SimulatedConnection

class ActionModule(SimulatedConnection, ActionModule):
    pass
"""


class Fleet:
    def __init__(self, ansible):
        self.ansible = ansible
        self.variables = {}
        collections = ansible.directory / "collections"
        _copy_collection(collections / "ansible_collections/timekeeping/linux")
        ansible.environment.update(ANSIBLE_COLLECTIONS_PATH=str(collections), PYTHONPATH=str(REPOSITORY))

    def add(self, name, variables=None, **traits):
        host = SimulatedHost.create(self.ansible.directory / "hosts" / str(len(self.variables)), **traits)
        self.variables[name] = {
            "simulated_root": str(host.directory),
            # Should a real module slip through, it finds nothing to run on.
            "ansible_connection": "local",
            "ansible_python_interpreter": "/nonexistent/python",
            **(variables or {}),
        }
        return host

    def playbook(self, playbook, *options, **variables):
        extra = [word for name, value in variables.items() for word in ("-e", f"clocksource_{name}={value}")]
        return self.ansible.playbook(playbook, "-i", self.ansible.inventory(self.variables), *options, *extra)

    def rollout(self, playbook, *options, **variables):
        """The run, and report.json if there is one."""
        path = self.ansible.directory / "clock-report/report.json"
        run = self.playbook(f"timekeeping.linux.{playbook}", *options, **{"soak": 0, **variables})
        return run, json.loads(path.read_text()) if path.exists() else None

    def role(self, *options, play=None, **variables):
        """The run, and each host's clocksource_result."""
        show = {
            "ansible.builtin.debug": {
                "msg": "RESULT {{ [inventory_hostname, clocksource_result] | to_json | b64encode }}"
            }
        }
        task = {"block": [{"ansible.builtin.import_role": {"name": "timekeeping.linux.clocksource"}}], "always": [show]}
        plays = [{"hosts": "all", "gather_facts": False, "tasks": [task], **(play or {})}]
        run = self.playbook(plays, *options, **variables)
        return run, dict(json.loads(base64.b64decode(text)) for text in re.findall(r'"RESULT ([\w+/=]+)"', run.output))

    def hook(self, name, task=None):
        """A task file that notes its name and the host's in `hooks_run`, or runs `task`."""
        note = {
            "ansible.builtin.raw": f"echo {name} {{{{ inventory_hostname }}}} >>{self.ansible.directory}/hooks.log",
            "delegate_to": "localhost",
        }
        return self.ansible.write(f"{name}.yml", [task or note]).name

    @property
    def hooks_run(self):
        log = self.ansible.directory / "hooks.log"
        return log.read_text().splitlines() if log.exists() else []


def outcomes(results):
    """'outcome code' by host, from the role's results or from a report."""
    if "schema" in results:
        results = {name: host["result"] for name, host in results["hosts"].items()}
    return {name: f"{result['outcome']} {result['code']}" for name, result in results.items()}


def _copy_collection(tree):
    for part in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(REPOSITORY / part, tree / part, ignore=shutil.ignore_patterns("__pycache__", "molecule"))
    shutil.copy(REPOSITORY / "galaxy.yml", tree)
    for name in ("clocksource_facts", "simulated_reboot", "ping"):
        (tree / f"plugins/action/{name}.py").write_text("from tests.support.simulator.action import ActionModule\n")
    engine = tree / "plugins/action/clocksource_engine.py"
    engine.write_text(engine.read_text() + SIMULATED_ENGINE)
    reboot = tree / "roles/clocksource/tasks/reboot.yml"
    text = reboot.read_text()
    assert "ansible.builtin.reboot:" in text
    reboot.write_text(text.replace("ansible.builtin.reboot:", "timekeeping.linux.simulated_reboot:"))
