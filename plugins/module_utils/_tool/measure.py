"""`timekeeping bench`, `warp` and `callers`: what the three measuring modules do."""

from typing import Any, Dict

from .._codes import Code
from .._display.card import callers_table, calls_table
from .._display.layout import joined, wrap
from .._display.text import cores
from .._errors import TimekeepingError
from .._limits import BENCHMARK_DURATION, WARP_DURATION, require_between
from .._measure.benchmark import run_benchmark
from .._measure.calls import CALL_NAMES
from .._measure.libc import Libc
from .._measure.native import NativeLoader
from .._measure.warp.schedule import run_warp_test
from .._plain import plain
from .._trace.callers import find_callers
from .arguments import Options
from .terminal import OK, UNKNOWN, WRONG, print_json, print_text, print_verdict, progress

_WARP_ENDINGS = {"pass": (OK, "passed"), "fail": (WRONG, "failed"), "inconclusive": (UNKNOWN, "was inconclusive")}


def bench(options: Options) -> int:
    require_between("--duration", options.duration, *BENCHMARK_DURATION)
    unknown = [name for name in options.calls if name not in CALL_NAMES]
    if unknown:
        raise TimekeepingError(
            f"{unknown[0]} is not a clock call. Choose from: {', '.join(CALL_NAMES)}.", Code.BAD_OPTION
        )
    with progress("Timing the calls"):
        native = NativeLoader(options.native_code).load(Libc())
        result = plain(run_benchmark(native, options.calls or CALL_NAMES, options.duration))
    if options.json:
        print_json(result)
    else:
        print_text(joined([calls_table(result, list(result["benchmarks"]))]))
    return OK


def warp(options: Options) -> int:
    require_between("--duration", options.duration, *WARP_DURATION)
    cpus = None if options.cpus is None else [options.cpus]
    loader = NativeLoader(options.native_code)
    with progress("Running the warp test"):
        result = run_warp_test(options.source, options.duration, cpus, options.include_isolated, loader=loader)
    status, ending = _WARP_ENDINGS[result.verdict]
    if options.json:
        print_json(plain(result))
    else:
        tested = "the TSC" if options.source == "tsc" else "CLOCK_MONOTONIC"
        print_verdict(joined([[f"The warp test of {tested} {ending}.", *wrap(result.reason)]]), status)
    return status


def callers(options: Options) -> int:
    with progress(f"Counting clock system calls for {options.duration:g} s"):
        result = plain(find_callers(options.duration, options.top, NativeLoader(options.native_code)))
    if options.json:
        print_json(result)
    else:
        unknown = wrap(f"Their cost is unknown. {result['cost_error']}") if result["cost_error"] else []
        print_text(joined([[_total(result), result["not_seen"], *unknown], callers_table(result, options.top)]))
    return OK


def _total(result: Dict[str, Any]) -> str:
    cost = f", which take {cores(result['cpu_cores'])}" if result["cpu_cores"] else ""
    return f"This host makes {result['calls_per_second']:,.0f} clock system calls a second{cost}."


COMMANDS = {"bench": bench, "warp": warp, "callers": callers}
