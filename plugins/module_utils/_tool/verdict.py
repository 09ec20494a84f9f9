"""Prints a diagnosis in the form that was asked for."""

from typing import Any, Dict, Mapping, Optional

from .._diagnosis.facts import Facts, published
from .._display.card import card
from .._display.layout import joined
from .arguments import Options
from .terminal import OK, SLOW, UNKNOWN, WRONG, print_json, print_text, print_verdict

_STATUSES = {"fast": OK, "slow": SLOW, "wrong": WRONG}


def show_diagnosis(
    options: Options,
    name: str,
    facts: Facts,
    benchmark: Optional[Dict[str, Any]] = None,
    errors: Optional[Mapping[str, str]] = None,
) -> int:
    """Returns the exit status."""
    status = _STATUSES.get(facts.state, UNKNOWN)
    if options.json:
        print_json(published(facts))
    elif options.prometheus:
        from .._display.metrics import host_metrics

        print_text(host_metrics(facts).rstrip("\n"))
    else:
        print_verdict(joined(card(name, published(facts), benchmark, None, errors or {}, (), [])), status)
    return status
