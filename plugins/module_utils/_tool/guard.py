"""`timekeeping guard`: one round. It prints only what has changed, since a timer runs it every minute."""

import os
import sys

from .._display.text import printable
from .._errors import TimekeepingError
from .._guard.host import GuardedHost, stay_on_one_cpu
from .._guard.round import Round
from .._guard.settings import effective_settings
from .._host.records import Guard
from .._measure.native import NativeLoader
from .._root import Root
from .._switching.kernel import Kernel
from .arguments import Options
from .terminal import OK, WRONG, print_text


def guard(options: Options) -> int:
    settings = Guard(
        action=options.action, switch=options.switch, metrics=options.metrics, native_code=options.native_code
    )
    if settings != effective_settings(settings):
        raise TimekeepingError(
            "--action=fall_back and --switch need the warp test, which cannot run with --no-native-code. Leave out "
            "one or the other.",
            "bad_option",
        )
    if (settings.action != "report" or settings.switch) and os.geteuid() != 0:
        raise TimekeepingError("A guard that may change the clocksource needs root. Run it with sudo.", "needs_root")
    stay_on_one_cpu(Root())
    host = GuardedHost(Kernel(Root()), NativeLoader(settings.native_code))
    facts = Round(host, settings, options.state_dir, _log).run(always_log=sys.stdout.isatty())
    return WRONG if facts.correctness.verdict == "wrong" else OK


def _log(line: str) -> None:
    print_text(printable(line))
    sys.stdout.flush()
