"""How a message names the next command to run: as a playbook with variables, or as the tool with options."""

from typing import Optional


class FrontEnd:
    """Ansible's words. A setting has the name of the role's variable, without its prefix."""

    undo = "timekeeping.linux.revert"
    again = "Run the playbook again with the same variables"
    as_root = "Run with become (-b)."

    def fix(self, **settings: str) -> str:
        """The command that changes a host, to follow the word "run"."""
        return "timekeeping.linux.remediate" + (f" with {self.settings(**settings)}" if settings else "")

    def settings(self, **settings: str) -> str:
        """To follow the word "use" or "with"."""
        return " and ".join(f"clocksource_{name}={value}" for name, value in settings.items())


class Tool(FrontEnd):
    """The command line's words. What it has no option for is named as the role's."""

    undo = "timekeeping undo"
    again = "Run the same command again"
    as_root = "Run it with sudo."

    def fix(self, **settings: str) -> str:
        options = self._options(**settings)
        return super().fix(**settings) if options is None else f"timekeeping fix {options}".strip()

    def settings(self, **settings: str) -> str:
        return self._options(**settings) or f"the role's {super().settings(**settings)}"

    def _options(self, **settings: str) -> Optional[str]:
        switches = {("persist", "true"): "--persist", ("accept_inconclusive", "true"): "--accept-inconclusive"}
        words = [f"--name {value}" if name == "name" else switches.get((name, value)) for name, value in settings.items()]
        return " ".join(map(str, words)) if all(words) else None


ANSIBLE, TOOL = FrontEnd(), Tool()
