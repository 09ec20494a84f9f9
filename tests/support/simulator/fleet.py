"""Runs the real role and playbooks against simulated hosts."""

import base64
import json
import re
import shutil

from tests.support.ansible import REPOSITORY
from tests.support.simulator.action import ACTIONS
from tests.support.simulator.host import SimulatedHost


class Fleet:
    def __init__(self, ansible):
        self.ansible = ansible
        self.variables = {}
        collections = ansible.directory / "collections"
        _copy_collection(collections / "ansible_collections/timekeeping/linux")
        ansible.environment.update(ANSIBLE_COLLECTIONS_PATH=str(collections), PYTHONPATH=str(REPOSITORY))

    def add(self, name, variables=None, **traits):
        directory = self.ansible.directory / "hosts" / str(len(self.variables))
        self.variables[name] = {
            "simulated_root": str(directory),
            # Should a real module slip through, it finds nothing to run on.
            "ansible_connection": "local",
            "ansible_python_interpreter": "/nonexistent/python",
            **(variables or {}),
        }
        return SimulatedHost.create(directory, **traits)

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


def _copy_collection(tree):
    for part in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(REPOSITORY / part, tree / part, ignore=shutil.ignore_patterns("__pycache__", "molecule"))
    for name in ACTIONS:
        (tree / f"plugins/action/{name}.py").write_text("from tests.support.simulator.action import ActionModule\n")
    reboot = tree / "roles/clocksource/tasks/reboot.yml"
    text = reboot.read_text()
    assert "ansible.builtin.reboot:" in text
    reboot.write_text(text.replace("ansible.builtin.reboot:", "timekeeping.linux.simulated_reboot:"))
