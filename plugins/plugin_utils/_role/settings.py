"""The role's variables, converted and checked. Ansible's own validation converts nothing and sees no contradiction."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.validation import check_type_dict
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._errors import TimekeepingError
from ...module_utils._guard.settings import effective_settings, require_valid
from ...module_utils._host.machine import parse_cpu_list
from ...module_utils._host.records import Guard
from ...module_utils._host.undo_records import SOURCE_NAME
from ...module_utils._limits import SETTLE, WARP_DURATION, require_between
from .._variables import OPT_OUT, PREFIX, ROLE_OPTIONS, misspelling_warnings, near_misses
from .codes import bad_variables

FindHook = Callable[[str, str], str]  # from a variable's name and value to the path of a task file that loads

HOOKS = ("before_change", "before_reboot", "after_reboot", "after_change")
MAY_BE_EMPTY = (*HOOKS, "warp_test", "guard_metrics")
WARP_TEST_OPTIONS = {
    "duration": {"type": "float"},
    "cpus": {"type": "list", "elements": "raw"},
    "include_isolated": {"type": "bool"},
    "source": {"type": "str", "choices": ["tsc"]},
}
# The variables that decide what a change is. The others say how it is tested and carried out.
REQUEST = ("state", "name", "runtime", "persist", "persist_method", "tsc_reliable", "trust_demoted_tsc")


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
    before_change: str = ""
    after_change: str = ""
    guard: bool = False
    guard_interval: int = 60
    guard_action: str = "fall_back"
    guard_switch: bool = False
    guard_metrics: str = ""
    native_code: bool = True
    fail_on_refusal: bool = True
    opt_out: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def undoes(self) -> bool:
        return self.state == "absent"

    @property
    def wants_change(self) -> bool:
        return not self.opt_out and (self.undoes or self.chooses_source or self.guard)

    @property
    def chooses_source(self) -> bool:
        return self.runtime or self.persist

    @property
    def wanted_guard(self) -> Guard:
        metrics = self.guard_metrics or None
        return effective_settings(
            Guard(self.guard_interval, self.guard_action, self.guard_switch, metrics, self.native_code)
        )

    @property
    def request(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (REQUEST[:1] if self.undoes else REQUEST)}


def read_settings(given: Mapping[str, Any], defined: Iterable[str], find_hook: FindHook) -> Settings:
    """`given` holds those of the role's variables that are set. `defined` names all that the host has."""
    defined = list(defined)
    empty = [name for name, value in given.items() if value is None and name.removeprefix(PREFIX) not in MAY_BE_EMPTY]
    if empty:
        raise bad_variables(f"{', '.join(empty)} has no value. Give it one, or leave it out.")
    values = {name.removeprefix(PREFIX): value for name, value in _validated(ROLE_OPTIONS, given).items()}
    values["tsc_reliable"] = _tsc_reliable(values["tsc_reliable"])
    values["warp_test"] = _warp_test(values["warp_test"])
    values["guard_metrics"] = values["guard_metrics"] or ""
    values["opt_out"] |= OPT_OUT in near_misses(defined).values()
    for hook in HOOKS:
        values[hook] = find_hook(PREFIX + hook, values[hook]) if values[hook] else ""
    settings = Settings(**values, warnings=misspelling_warnings(defined))
    problem = next(_problems(settings), None)
    if problem:
        raise bad_variables(problem)
    return settings


def _validated(spec: Mapping[str, Any], given: Mapping[str, Any], context: str = "") -> dict[str, Any]:
    validation = ArgumentSpecValidator(spec).validate(dict(given))
    if validation.error_messages:
        raise bad_variables(context + "; ".join(validation.error_messages))
    return dict(validation.validated_parameters)


def _tsc_reliable(value: Any) -> bool | None:
    try:
        return None if value == "auto" else bool(boolean(value))
    except TypeError:
        raise bad_variables(f"clocksource_tsc_reliable must be auto, true or false, not {value!r}.") from None


def _warp_test(value: Any) -> dict[str, Any]:
    try:
        given = {} if value is None else check_type_dict(value)
    except TypeError:
        raise bad_variables(
            f"clocksource_warp_test must hold the test's options, as in {{duration: 30}}, not {value!r}. The test "
            "cannot be turned off."
        ) from None
    options = _validated(WARP_TEST_OPTIONS, given, "clocksource_warp_test: ")
    return {name: option for name, option in options.items() if option is not None and name != "source"}


def _problems(settings: Settings) -> Iterator[str]:
    if not SOURCE_NAME.match(settings.name):
        yield f"clocksource_name must be auto or a clocksource's name, such as tsc, not {settings.name!r}."
    try:
        require_between("clocksource_settle", settings.settle, *SETTLE)
        require_between("clocksource_warp_test.duration", settings.warp_test.get("duration"), *WARP_DURATION)
        require_valid(settings.wanted_guard, f"{PREFIX}guard_")
        parse_cpu_list(",".join(map(str, settings.warp_test.get("cpus", [0]))))
    except TimekeepingError as error:
        yield str(error)
    except ValueError:
        yield f"clocksource_warp_test.cpus must list CPU numbers or ranges, not {settings.warp_test['cpus']}."
    if settings.reboot_timeout < 1:
        yield f"clocksource_reboot_timeout must be at least 1 second, not {settings.reboot_timeout}."
    if settings.undoes:  # undo must work with whatever variables the change was made with
        return
    for variable, wanted in (
        ("tsc_reliable", settings.tsc_reliable),
        ("trust_demoted_tsc", settings.trust_demoted_tsc),
    ):
        if wanted and settings.name not in ("auto", "tsc"):
            yield f"{PREFIX}{variable} is about tsc, but clocksource_name is {settings.name}. Drop one of them."
        if wanted and settings.persist_method == "service":
            yield f"{PREFIX}{variable} needs a boot argument, which clocksource_persist_method=service cannot write."
