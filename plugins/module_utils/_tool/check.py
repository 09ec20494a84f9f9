"""`timekeeping check`: the audit of this one host."""

import functools
import os
from typing import Any, Callable, Dict, Optional

from .._errors import TimekeepingError
from .._measure.native import NativeLoader
from .._measure.warp.schedule import run_warp_test
from .._plain import plain
from .arguments import Options
from .terminal import progress


def check(options: Options) -> int:
    if options.benchmark and (options.json or options.prometheus):
        raise TimekeepingError(
            "--benchmark only adds to the text. For JSON, run: timekeeping bench --json", "bad_option"
        )
    loader = NativeLoader(options.native_code)
    # The warp test must pause between its rounds, which is time enough to compile and run most of the rest.
    prepare = functools.lru_cache(1)(lambda: _prepare(loader, options.rate))
    with progress("Checking the clock"):
        warp_test = None if options.no_checks else plain(run_warp_test("clock", loader=loader, meanwhile=prepare))
        facts = prepare()(warp_test)
        timings = _benchmark(loader) if options.benchmark else {}
    from .verdict import show_diagnosis

    errors = {"benchmark": timings["benchmark_error"]} if "benchmark_error" in timings else {}
    return show_diagnosis(options, os.uname().nodename, facts, timings.get("benchmark"), errors)


def _prepare(loader: NativeLoader, rate: bool) -> Callable[[Optional[Dict[str, Any]]], Dict[str, Any]]:
    """Observes the host. Returns a function that makes the facts from that observation and a warp test."""
    from .._diagnosis.facts import diagnose
    from .._host.live import observe_live
    from .._measure.checks import run_checks
    from .._measure.discipline import read_discipline
    from .._measure.probe import probe_clock
    from .._root import Root

    seen, found = observe_live(probe_clock(loader)), read_discipline(Root())

    def facts_with(warp_test: Optional[Dict[str, Any]]) -> Dict[str, Any]:
        return diagnose(seen._replace(checks=run_checks(found, seen.probe, warp_test, rate)))

    return facts_with


def _benchmark(loader: NativeLoader) -> Dict[str, Any]:
    from .._display.card import CALLS
    from .._measure.benchmark import try_benchmark

    return try_benchmark(loader, CALLS)
