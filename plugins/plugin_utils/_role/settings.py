"""The role's variables, converted and checked. Ansible's own validation converts nothing and sees no contradiction."""

import difflib
import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._errors import TimekeepingError
from ...module_utils._host.undo_records import SOURCE_NAME

PREFIX = "clocksource_"
SPEC_FILE = Path(__file__).parents[3] / "roles" / "clocksource" / "meta" / "argument_specs.yml"
PLAYBOOK_VARIABLES = ("clocksource_batches", "clocksource_soak", "clocksource_report_dir", "clocksource_result")


@dataclass(frozen=True)
class Settings:
    state: str = "present"
    name: str = "auto"
    runtime: bool = False
    persist: bool = False
    persist_method: str = "bootloader"
    tsc_reliable: bool | None = None  # None is auto
    warp_test: dict[str, Any] = field(default_factory=dict)
    accept_inconclusive: bool = False
    trust_demoted_tsc: bool = False
    settle: float = 1.5
    reboot: bool = False
    reboot_timeout: int = 600
    before_reboot: str = ""
    after_reboot: str = ""
    fail_on_refusal: bool = True
    opt_out: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def wants_change(self) -> bool:
        return not self.opt_out and (self.state == "absent" or self.runtime or self.persist)


def read_settings(variables: Mapping[str, Any], defined: Iterable[str], playbook_dir: str) -> Settings:
    """`defined` names every variable with our prefix, so that a misspelt one is noticed."""
    validation = ArgumentSpecValidator(_spec()).validate(dict(variables))
    if validation.error_messages:
        raise _bad("; ".join(validation.error_messages))
    values = {name.removeprefix(PREFIX): value for name, value in validation.validated_parameters.items()}
    values["tsc_reliable"] = _tsc_reliable(values["tsc_reliable"])
    values["warp_test"] = {name: value for name, value in (values["warp_test"] or {}).items() if value is not None}
    for hook in ("before_reboot", "after_reboot"):
        values[hook] = _hook_path(PREFIX + hook, values[hook], playbook_dir) if values[hook] else ""
    empty = [PREFIX + name for name, value in values.items() if value is None and name != "tsc_reliable"]
    if empty:
        raise _bad(f"{', '.join(empty)} has no value. Give it one, or leave it out.")
    settings = Settings(**values, warnings=list(_misspellings(defined)))
    problem = next(_problems(settings), None)
    if problem:
        raise _bad(problem)
    return settings


def _bad(message: str) -> TimekeepingError:
    return TimekeepingError(f"Bad variables, and nothing was changed: {message}", "bad_variables")


@functools.cache
def _spec() -> dict[str, Any]:
    options: dict[str, Any] = yaml.safe_load(SPEC_FILE.read_text())["argument_specs"]["main"]["options"]
    return options


def _tsc_reliable(value: Any) -> bool | None:
    try:
        return None if value == "auto" else bool(boolean(value))
    except TypeError:
        raise _bad(f"clocksource_tsc_reliable must be auto, true or false, not {value!r}.") from None


def _hook_path(variable: str, name: str, playbook_dir: str) -> str:
    # The collection's own playbooks live far from the user, so the working directory counts too.
    places = [os.path.abspath(os.path.join(base, os.path.expanduser(name))) for base in (playbook_dir, os.getcwd())]
    path = next((place for place in places if os.path.isfile(place)), None)
    if path is None:
        raise _bad(f"{variable} names the task file {name}, and there is none at {places[-1]}.")
    try:
        with open(path, "rb") as file:
            document = yaml.compose(file, Loader=yaml.SafeLoader)  # compose, since it may hold !vault or !unsafe
    except (OSError, yaml.YAMLError) as error:
        raise _bad(f"{variable}: {path} cannot be read as YAML: {error}") from None
    tasks = document.value if isinstance(document, yaml.SequenceNode) else []
    if not tasks or not all(_is_task(node) for node in tasks):
        raise _bad(f"{variable}: {path} must be a list of tasks, not empty and not a playbook.")
    return path


def _is_task(node: yaml.Node) -> bool:
    return isinstance(node, yaml.MappingNode) and all(key.value != "hosts" for key, _ in node.value)


def _misspellings(defined: Iterable[str]) -> Iterator[str]:
    known = [name.removeprefix(PREFIX) for name in (*_spec(), *PLAYBOOK_VARIABLES)]
    for name in sorted({name.removeprefix(PREFIX) for name in defined} - set(known)):
        for meant in difflib.get_close_matches(name, known, n=1, cutoff=0.8):
            yield f"{PREFIX}{name} is no variable of this role. Did you mean {PREFIX}{meant}?"


def _problems(settings: Settings) -> Iterator[str]:
    if not SOURCE_NAME.match(settings.name):
        yield f"clocksource_name must be auto or a source's name, such as tsc, not {settings.name!r}."
    if not 0 <= settings.settle <= 600:
        yield f"clocksource_settle must be from 0 to 600 seconds, not {settings.settle}."
    if settings.reboot_timeout < 1:
        yield f"clocksource_reboot_timeout must be at least 1 second, not {settings.reboot_timeout}."
    if settings.state == "absent":  # undo must work with whatever variables the change was made with
        return
    for wish, wanted in (("tsc_reliable", settings.tsc_reliable), ("trust_demoted_tsc", settings.trust_demoted_tsc)):
        if wanted and settings.name not in ("auto", "tsc"):
            yield f"{PREFIX}{wish} is about tsc, but clocksource_name is {settings.name}. Drop one of them."
        if wanted and settings.persist_method == "service":
            yield f"{PREFIX}{wish} needs a boot argument, which clocksource_persist_method=service cannot write."
    if settings.trust_demoted_tsc and settings.tsc_reliable is False:
        yield "clocksource_trust_demoted_tsc works by writing tsc=reliable, which clocksource_tsc_reliable forbids."
