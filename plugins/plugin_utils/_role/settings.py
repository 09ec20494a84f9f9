"""Converts and checks the role's variables. Ansible's own validation converts nothing and sees no contradiction."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.validation import check_type_dict
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._change.settings import HOOKS, Settings
from ...module_utils._codes import Code
from ...module_utils._errors import TimekeepingError
from ...module_utils._host.machine import parse_cpu_list
from ...module_utils._host.records import Guard
from ...module_utils._host.source_names import SOURCE_NAME
from ...module_utils._limits import MAX_OFFSET, SETTLE, WARP_DURATION, require_between
from ...module_utils._units.guard_options import require_valid_guard
from .._variables import OPT_OUT, PREFIX, ROLE_OPTIONS, near_misses

FindHook = Callable[[str, str], str]  # from a variable's name and value to the path of a task file that loads

MAY_BE_EMPTY = (*HOOKS, "warp_test", "guard_metrics")
WARP_TEST_OPTIONS = {
    "duration": {"type": "float"},
    "cpus": {"type": "list", "elements": "raw"},
    "include_isolated": {"type": "bool"},
    "source": {"type": "str", "choices": ["tsc"]},
}


def bad_variables(message: str) -> TimekeepingError:
    return TimekeepingError(f"Bad variables, and nothing was changed: {message}", Code.BAD_VARIABLES)


def read_settings(given: Mapping[str, Any], defined: Iterable[str], find_hook: FindHook) -> Settings:
    """Returns the checked settings, or raises an error that names the bad variable.

    `given` holds the role's variables that are set. `defined` names all of the host's variables, so that a misspelt
    opt-out is found.
    """
    empty = [name for name, value in given.items() if value is None and name.removeprefix(PREFIX) not in MAY_BE_EMPTY]
    if empty:
        raise bad_variables(f"{', '.join(empty)} has no value. Give it one, or leave it out.")
    values = {
        name.removeprefix(PREFIX): value for name, value in _validated(ROLE_OPTIONS, with_empty_metrics(given)).items()
    }
    values |= {name: _auto_or_boolean(name, values[name]) for name in ("tsc_reliable", "guard")}
    values["warp_test"] = _warp_test(values["warp_test"])
    # A misspelt opt-out counts as set, so that a typo cannot let the role change a host that was to be left alone.
    values["opt_out"] |= OPT_OUT in near_misses(defined).values()
    for hook in HOOKS:
        values[hook] = find_hook(PREFIX + hook, values[hook]) if values[hook] else ""
    settings = Settings(**values)
    problem = next(_problems(settings), None)
    if problem:
        raise bad_variables(problem)
    return settings


def with_empty_metrics(given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `given` with a null clocksource_guard_metrics replaced by "", which means no metrics file.

    Without this, null would count as not set, which keeps the installed guard's file.
    """
    return {name: "" if name == f"{PREFIX}guard_metrics" and value is None else value for name, value in given.items()}


def _validated(spec: Mapping[str, Any], given: Mapping[str, Any], context: str = "") -> dict[str, Any]:
    validation = ArgumentSpecValidator(spec).validate(dict(given))
    if validation.error_messages:
        raise bad_variables(context + "; ".join(validation.error_messages))
    return dict(validation.validated_parameters)


def _auto_or_boolean(name: str, value: Any) -> bool | None:
    """Returns None for `auto`, and otherwise the value as a boolean."""
    try:
        return None if value == "auto" else bool(boolean(value))
    except TypeError:
        raise bad_variables(f"{PREFIX}{name} must be auto, true or false, not {value!r}.") from None


def _warp_test(value: Any) -> dict[str, Any]:
    """Returns the checked options of clocksource_warp_test that are set."""
    try:
        given = {} if value is None else check_type_dict(value)
    except TypeError:
        raise bad_variables(
            f"clocksource_warp_test must hold the test's options, as in {{duration: 30}}, not {value!r}. The test "
            "cannot be turned off."
        ) from None
    options = _validated(WARP_TEST_OPTIONS, given, "clocksource_warp_test: ")
    # `source` is accepted but dropped, since the engine chooses the source of each test.
    return {name: option for name, option in options.items() if option is not None and name != "source"}


def _problems(settings: Settings) -> Iterator[str]:
    """Yields a sentence for each setting that is out of range or contradicts another."""
    if not SOURCE_NAME.match(settings.name):
        yield f"clocksource_name must be auto or a clocksource's name, such as tsc, not {settings.name!r}."
    try:
        require_between("clocksource_max_offset", settings.max_offset, *MAX_OFFSET)
        require_between("clocksource_settle", settings.settle, *SETTLE)
        require_between("clocksource_warp_test.duration", settings.warp_test.get("duration"), *WARP_DURATION)
        require_valid_guard(Guard(**settings.guard_options), f"{PREFIX}guard_")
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
