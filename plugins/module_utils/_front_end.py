"""How a message names the next command to run: as a playbook with variables, or as the tool with options."""

import shlex
from typing import Any, Optional

_TOOL_OPTIONS = {
    ("persist", "true"): "--persist",
    ("clear_fallback", "true"): "--clear-fallback",
    ("accept_inconclusive", "true"): "--accept-inconclusive",
    ("guard", "false"): "--no-guard",
    ("native_code", "false"): "--no-native-code",
}


def as_typed(value: Any) -> str:
    """Returns a setting's value as a person would type it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def piped_over_ssh(host: str, needs_sudo: bool = True) -> str:
    """Returns what runs the tool from a clone on a host that does not have it."""
    sudo = "sudo " if needs_sudo else ""
    return f"python3 scripts/write_tool.py | ssh {shlex.quote(host)} {sudo}python3 -"


class FrontEnd:
    """Words commands for a user of Ansible. A setting has the name of the role's variable, without its prefix."""

    undo = "timekeeping.linux.revert"
    how_to_undo = "Run timekeeping.linux.revert, or the role with clocksource_state=absent."
    again = "Run the playbook again with the same variables"
    as_root = "Run with become (-b)."
    audit = "timekeeping.linux.audit"
    audit_rate = "timekeeping.linux.audit on the host with clocksource_audit_rate=true"
    warp_tsc = "timekeeping.linux.time_warp_test"
    warp_clock = "timekeeping.linux.time_warp_test with source=clock"
    run_checks = "Run timekeeping.linux.audit, or gather the facts with checks=true."
    finish_change = (
        "Run timekeeping.linux.remediate, or revert, again with the same variables to verify or roll it back."
    )
    from_boot_line = "with timekeeping.linux.kernel_args"  # to follow "remove an argument"
    choose_python = "in ansible_python_interpreter"  # to follow "use another Python"

    def fix(self, **settings: Any) -> str:
        """Returns the command that changes a host, as a phrase to follow the word "run"."""
        if not settings:
            return "timekeeping.linux.remediate"
        return f"timekeeping.linux.remediate with {self.settings(**settings)}"

    def fix_here(self, **settings: Any) -> str:
        """Returns the command as `fix` does, for settings that suit only this host and would harm a whole fleet."""
        return f"timekeeping.linux.remediate on this host with {self.settings(**settings)}"

    def trust_tsc(self, argument: str) -> str:
        """Returns a phrase on how to get back a TSC that the kernel marked unstable, with the boot `argument`."""
        return f"run {self.fix_here(persist='true', trust_demoted_tsc='true')}"

    def verify_reboot(self, **settings: Any) -> str:
        return f"Reboot, or to have the reboot verified, run {self.fix_here(**settings, reboot='true')}."

    def settings(self, **settings: Any) -> str:
        """Returns the settings as the user would type them, as a phrase to follow the word "use" or "with"."""
        return " and ".join(f"clocksource_{name}={as_typed(value)}" for name, value in settings.items())


class Tool(FrontEnd):
    """Words commands for a user of the command-line tool. A setting with no option is named as the role's variable."""

    again = "Run the same command again"
    as_root = "Run it with sudo."
    from_boot_line = "from the bootloader's configuration"
    choose_python = "to run this tool"

    def __init__(self, program: str = "timekeeping") -> None:
        """`program` is what the reader types to start the tool."""
        self._program = program
        self.undo = f"{program} undo"
        self.how_to_undo = f"Run {program} undo."
        self.audit = f"{program} check"
        self.audit_rate = f"{program} check --rate on the host"
        self.warp_tsc = f"{program} warp"
        self.warp_clock = f"{program} warp --source clock"
        self.run_checks = f"Run {program} check without --no-checks."
        self.finish_change = f"Run the same {program} fix again to verify it, or {program} undo to take it back."

    def fix(self, **settings: Any) -> str:
        options = self._options(**settings)
        return super().fix(**settings) if options is None else f"{self._program} fix {options}".strip()

    def fix_here(self, **settings: Any) -> str:
        return self.fix(**settings)

    def trust_tsc(self, argument: str) -> str:
        return f"run {self.warp_tsc}, and if that passes, boot with {argument}"

    def verify_reboot(self, **settings: Any) -> str:
        return f"Reboot, and then run {self.audit}."

    def settings(self, **settings: Any) -> str:
        return self._options(**settings) or f"the role's {super().settings(**settings)}"

    def _options(self, **settings: Any) -> Optional[str]:
        """Returns the tool's options for these settings, or None if a setting has no option."""
        words = [
            f"--name {value}" if name == "name" else _TOOL_OPTIONS.get((name, as_typed(value)))
            for name, value in settings.items()
        ]
        return " ".join(map(str, words)) if all(words) else None


class Pod(Tool):
    """Words commands for a user of Kubernetes, whose node may have neither ssh nor Python."""

    as_root = "The DaemonSet's overlay may read more."
    from_boot_line = "in the node's own configuration"

    def __init__(self, node: str) -> None:
        """Measurements run in the pod. A change needs the node itself."""
        super().__init__("kubectl -n timekeeping exec POD -- timekeeping")
        self._on_node = Tool(piped_over_ssh(node))
        self.undo = self._on_node.undo
        self.how_to_undo = self._on_node.how_to_undo
        self.finish_change = self._on_node.finish_change

    def fix(self, **settings: Any) -> str:
        if settings:
            return f"{self._on_node.fix(**settings)}, or set the node's boot arguments"
        return f"kubectl apply -k deploy/kubernetes/act, or {self._on_node.fix()}"


ANSIBLE = FrontEnd()
TOOL = Tool()
