"""`timekeeping check`: the audit of this one host."""

import functools
import os
from typing import Any, Callable, Dict, Optional, Tuple

from .._errors import TimekeepingError
from .._measure.warp.schedule import run_warp_test
from .._plain import plain
from .arguments import Options
from .terminal import progress


def check(options: Options) -> int:
    if options.benchmark and (options.json or options.prometheus):
        raise TimekeepingError(
            "--benchmark only adds to the text. For JSON, run: timekeeping bench --json", "bad_option"
        )
    # The warp test must pause between its rounds, which is time enough to compile and run most of the rest.
    prepare = functools.lru_cache(1)(lambda: _prepare(options))
    with progress("Checking the clock"):
        warp_test = None if options.no_checks else plain(run_warp_test("clock", meanwhile=prepare))
        facts = prepare()(warp_test)
        benchmark, errors = _benchmark() if options.benchmark else (None, {})
    from .verdict import show_diagnosis

    return show_diagnosis(options, os.uname().nodename, facts, benchmark, errors)


def _prepare(options: Options) -> Callable[[Optional[Dict[str, Any]]], Dict[str, Any]]:
    """Observes the host. What it returns makes the facts from that and a warp test."""
    from .._diagnosis.facts import diagnose
    from .._host.live import observe_live
    from .._measure.checks import run_checks
    from .._measure.discipline import read_discipline
    from .._measure.probe import probe_clock
    from .._root import Root

    seen, found = observe_live(probe_clock()), read_discipline(Root())

    def facts_with(warp_test: Optional[Dict[str, Any]]) -> Dict[str, Any]:
        checked = run_checks(found, seen.probe, warp_test, options.rate) if warp_test or options.rate else found
        return diagnose(seen._replace(checks=checked))

    return facts_with


def _benchmark() -> Tuple[Optional[Dict[str, Any]], Dict[str, str]]:
    from .._display.card import CALLS
    from .._measure.benchmark import run_benchmark
    from .._measure.libc import Libc
    from .._measure.native import Native

    try:
        return plain(run_benchmark(Native(Libc()), CALLS)), {}
    except (TimekeepingError, OSError) as error:
        return None, {"benchmark": str(error)}
