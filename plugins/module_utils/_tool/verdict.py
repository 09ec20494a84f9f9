"""Prints a diagnosis in the form that was asked for."""

from typing import Any, Dict, Mapping, Optional

from .._display.card import card, state_of
from .._display.layout import joined
from .arguments import Options
from .terminal import FINE, SLOW, UNKNOWN, WRONG, print_json, say, say_verdict

_STATUSES = {"fast": FINE, "slow": SLOW, "wrong": WRONG}


def show_diagnosis(
    options: Options,
    name: str,
    facts: Dict[str, Any],
    benchmark: Optional[Dict[str, Any]] = None,
    errors: Optional[Mapping[str, str]] = None,
) -> int:
    """Returns the exit status."""
    status = _STATUSES.get(state_of(facts), UNKNOWN)
    if options.json:
        print_json(facts)
    elif options.prometheus:
        from .._display.metrics import host_metrics

        say(host_metrics(facts).rstrip("\n"))
    else:
        say_verdict(joined(card(name, facts, benchmark, None, errors or {}, (), [])), status)
    return status
