"""The baseline of the report's benchmark: read every host's results, and do nothing with them."""

from ansible.plugins.action import ActionBase

REGISTERS = ("__clocksource_facts", "__clocksource_benchmark", "__clocksource_callers")


def leaves(value):
    if isinstance(value, dict):
        return sum(map(leaves, value.values()))
    return sum(map(leaves, value)) if isinstance(value, list) else 1


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp=None, task_vars=None):
        """With `raw`, past the template engine: the least that any reader must do."""
        hostvars = task_vars["hostvars"]
        variables_of = hostvars.raw_get if self._task.args["raw"] else hostvars.__getitem__
        values = 0
        for variables in map(variables_of, task_vars["ansible_play_hosts_all"]):
            values += sum(leaves(variables[name]) for name in REGISTERS if name in variables)
        return {"values": values}
