"""`timekeeping check`: the audit of this one host."""

import os
from typing import Any, Dict, List, Mapping, Optional, Sequence

from .._codes import Code
from .._diagnosis.facts import Facts, named_record, published
from .._display.card import CALLS, card
from .._display.layout import joined
from .._display.metrics import host_metrics
from .._errors import TimekeepingError
from .._front_end import ANSIBLE
from .._measure.native import NativeLoader
from .._observe.live import LiveHost
from .arguments import Options
from .invocation import front_end_for
from .terminal import OK, SLOW, UNKNOWN, WRONG, print_json, print_text, print_verdict, progress

_STATUSES = {"fast": OK, "slow": SLOW, "wrong": WRONG}


def check(options: Options) -> int:
    if options.benchmark and (options.json or options.prometheus):
        raise TimekeepingError(
            "--benchmark only adds to the text. For JSON, run: timekeeping bench --json", Code.BAD_OPTION
        )
    host = LiveHost(NativeLoader(options.native_code), ANSIBLE if options.for_ansible else front_end_for(options.json))
    host.max_offset_s = options.max_offset
    with progress("Checking the clock"):
        facts = host.diagnose(host.examine(warp_options=None if options.no_checks else {}, rate=options.rate))
        timings = host.instruments.benchmark(CALLS) if options.benchmark else {}
    errors = {"benchmark": timings["benchmark_error"]} if "benchmark_error" in timings else {}
    name = facts.platform.node or os.uname().nodename
    if options.json and not options.for_ansible:
        print_json(named_record(name, facts))
        return _STATUSES.get(facts.state, UNKNOWN)
    return show_diagnosis(options, name, facts, timings.get("benchmark"), errors)


def _offer_shell_line(facts: Facts) -> List[str]:
    """Returns the lines that ask for more evidence. The shell line is never wrapped, so that it can be copied."""
    if facts.advice.command is None:
        return []
    invitation = "For a full answer with no Python there, run this line on the host as root, and explain its output:"
    return [invitation, f"  {facts.advice.command}"]


def show_diagnosis(
    options: Options,
    name: str,
    facts: Facts,
    benchmark: Optional[Dict[str, Any]] = None,
    errors: Optional[Mapping[str, str]] = None,
    understood: Sequence[str] = (),
) -> int:
    """Prints the facts in the chosen format, and returns the exit status.

    `understood` says what was read of a saved host.
    """
    status = _STATUSES.get(facts.state, UNKNOWN)
    if options.json:
        print_json(published(facts))
    elif options.prometheus:
        print_text(host_metrics(facts).rstrip("\n"))
    else:
        paragraphs = card(name, published(facts), benchmark, callers=None, errors=errors or {}, muted=(), commands=[])
        print_verdict(joined([*paragraphs, list(understood), _offer_shell_line(facts)]), status)
    return status
