"""`timekeeping guard`: one round. It prints only what has changed, since a timer runs it every minute."""

import os
import sys
from contextlib import suppress

from .._change.host import Host
from .._change.settings import effective_guard
from .._display.text import printable
from .._errors import TimekeepingError
from .._front_end import TOOL
from .._guard.round import Round
from .._host.records import Guard
from .._measure.bindings import Unmeasurable
from .._measure.libc import Libc
from .._measure.native import NativeLoader
from .._measure.warp.cpus import isolated_cpus
from .._measure.warp.workers import GENTLE
from .._root import Root
from .arguments import Options
from .terminal import OK, WRONG, print_text


def guard(options: Options) -> int:
    settings = Guard(
        action=options.action, switch=options.switch, metrics=options.metrics, native_code=options.native_code
    )
    if settings != effective_guard(settings):
        raise TimekeepingError(
            "--action=fall_back and --switch need the warp test, which cannot run with --no-native-code. Leave out "
            "one or the other.",
            "bad_option",
        )
    if (settings.action != "report" or settings.switch) and os.geteuid() != 0:
        raise TimekeepingError("A guard that may change the clocksource needs root. Run it with sudo.", "needs_root")
    _stay_on_one_cpu(Root())
    host = Host(Root(), NativeLoader(settings.native_code), TOOL, GENTLE)
    facts = Round(host, settings, options.state_dir, _log).run(always_log=sys.stdout.isatty())
    return WRONG if facts.correctness.verdict == "wrong" else OK


def _stay_on_one_cpu(root: Root) -> None:
    """Picks a CPU that is not isolated. Children inherit it, so only the warp test's visits use another CPU."""
    with suppress(Unmeasurable, OSError, ValueError):
        allowed = os.sched_getaffinity(0) - isolated_cpus(root)
        here = Libc().current_cpu()
        os.sched_setaffinity(0, {here if here in allowed else min(allowed)})


def _log(line: str) -> None:
    print_text(printable(line))
    sys.stdout.flush()
