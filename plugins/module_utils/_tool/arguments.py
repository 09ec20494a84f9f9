"""Parses the tool's command line."""

import argparse
from typing import Any, Callable, Dict, List, Tuple

from .._limits import GUARD_INTERVAL, MAX_OFFSET, OFFSET_LIMIT_S
from .._storage.places import RUN_STATE_DIR
from .._version import VERSION
from .terminal import UNKNOWN, print_error

Options = argparse.Namespace

NO_NATIVE_CODE = "--no-native-code"
ABOUT = "Says whether this host's clock reads are fast and its time is right, why, and what to do."
EXAMPLES = """examples:
  sudo timekeeping                      diagnose this host; root can read the kernel's log
  timekeeping check --json              the same, as the facts record
  timekeeping explain sosreport.tar.xz  diagnose a saved host
  dmesg | timekeeping explain -         diagnose a kernel log
  timekeeping warp --source tsc         test the TSC across CPUs before you switch to it
  sudo timekeeping fix --persist        test, switch and verify, and keep that across reboots
  sudo timekeeping compare -- ./bench   measure what the fix would gain a command
  sudo timekeeping undo                 take back all that fix or the role changed
  sudo timekeeping callers              see which processes pay for slow reads

exit status of check and explain:
  0 fast and not wrong, 1 slow, 2 wrong, 3 unknown or unusable input
exit status of fix and undo:
  0 done or nothing to do, 1 refused, 2 failed or rolled back, 3 unusable input

Every command takes --no-native-code.
Only compare, fix, undo and guard change anything. For a command's options: timekeeping COMMAND --help"""


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=_formatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> Any:
        print_error(f"{message}. See: {self.prog} --help")
        raise SystemExit(UNKNOWN)  # argparse's own status, 2, would mean wrong time


def _formatter(prog: str) -> argparse.HelpFormatter:
    return argparse.RawDescriptionHelpFormatter(prog, width=100)  # to find the width, argparse would import shutil


def _add_output_formats(parser: Parser, prometheus: bool = False) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--json", action="store_true", help="print the result as JSON")
    if prometheus:
        group.add_argument("--prometheus", action="store_true", help="print metrics in Prometheus's text format")


def _seconds_between(least: float, most: float) -> Callable[[str], float]:
    """Returns an argparse type for a number of seconds in this range."""

    def seconds(text: str) -> float:
        if not least <= float(text) <= most:
            raise argparse.ArgumentTypeError(f"it must be from {least:,} to {most:,} seconds")
        return float(text)

    return seconds


def _add_max_offset(parser: Parser) -> None:
    seconds = _seconds_between(*MAX_OFFSET[:2])
    meaning = f"how far the wall clock may be ahead or behind (default {OFFSET_LIMIT_S:g})"
    parser.add_argument("--max-offset", type=seconds, default=OFFSET_LIMIT_S, metavar="SECONDS", help=meaning)


def _add_check_options(parser: Parser) -> None:
    _add_output_formats(parser, prometheus=True)
    parser.add_argument("--rate", action="store_true", help="measure the rate even where chrony shows it (1 to 5 s)")
    _add_max_offset(parser)
    parser.add_argument("--benchmark", action="store_true", help="also show the cost of the common calls")
    parser.add_argument("--no-checks", action="store_true", help="skip the warp test and the other time checks")
    parser.add_argument("--for-ansible", action="store_true", help=argparse.SUPPRESS)  # the advice names playbooks


def _add_explain_options(parser: Parser) -> None:
    parser.add_argument("path", metavar="PATH", help="a sosreport, a kernel log or a paste; - is standard input")
    _add_output_formats(parser, prometheus=True)
    parser.add_argument("--kernel-log", metavar="FILE", help="with a sosreport, the only log to read")
    _add_max_offset(parser)


def _add_bench_options(parser: Parser) -> None:
    _add_output_formats(parser)
    parser.add_argument("--duration", type=float, metavar="SECONDS", help="the time for all calls together")
    parser.add_argument("calls", nargs="*", metavar="CALL", help="such as CLOCK_MONOTONIC; all of them by default")


def _add_warp_options(parser: Parser) -> None:
    _add_output_formats(parser)
    parser.add_argument(
        "--source", choices=("tsc", "clock"), default="tsc", help="the TSC itself (default), or CLOCK_MONOTONIC"
    )
    parser.add_argument("--duration", type=float, metavar="SECONDS", help="the longest that it may try")
    parser.add_argument("--cpus", metavar="LIST", help="only these, as in 0-3,8; the test is then inconclusive at best")
    parser.add_argument("--include-isolated", action="store_true", help="also use CPUs that are isolated or reserved")


def _add_callers_options(parser: Parser) -> None:
    _add_output_formats(parser)
    parser.add_argument("--duration", type=float, default=5, metavar="SECONDS", help="how long to watch (default 5)")
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many processes to list (default 10)")


def _add_options_of_any_change(parser: Parser) -> None:
    _add_output_formats(parser)
    parser.add_argument(
        "--accept-inconclusive", action="store_true", help="continue if a warp test can show neither pass nor fail"
    )


def _add_undo_options(parser: Parser) -> None:
    _add_options_of_any_change(parser)
    parser.add_argument("--check", action="store_true", help="test, and say what would change, but change nothing")
    parser.add_argument(
        "--clear-fallback",
        action="store_true",
        help="the platform is repaired: test the TSC again, and forget its fault if it passes",
    )


def _add_compare_options(parser: Parser) -> None:
    _add_options_of_any_change(parser)
    add = parser.add_argument
    add(
        "--name", default="auto", metavar="SOURCE", help="the other clocksource; by default the one that fix would take"
    )
    add(
        "--figure",
        choices=("time", "higher", "lower"),
        default="time",
        help="the command's time (default), or the last number that it prints, where higher or lower is better",
    )
    add("--pattern", metavar="REGEX", help="finds that number, in its first group if it has one")
    add("--pairs", type=int, default=30, metavar="N", help="how many pairs of runs (default 30)")
    add("--budget", type=float, default=300, metavar="SECONDS", help="the time for all pairs (default 300)")
    add("--timeout", type=float, default=60, metavar="SECONDS", help="the time for one run (default 60)")
    add("--user", metavar="NAME", help="who runs the command; by default the user who called sudo")
    add("--include-isolated", action="store_true", help="accept that this disturbs isolated CPUs")
    add("argv", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="with its arguments; no shell reads them")


def _add_fix_options(parser: Parser) -> None:
    _add_undo_options(parser)
    parser.add_argument("--persist", action="store_true", help="keep the clocksource across reboots; it never reboots")
    parser.add_argument(
        "--name", default="auto", metavar="SOURCE", help="the clocksource to use; by default it follows the advice"
    )
    parser.add_argument(
        "--no-guard", dest="guard", action="store_const", const=False, help="install no guard, and so no tsc=reliable"
    )


def _add_guard_options(parser: Parser) -> None:
    parser.add_argument(
        "--every",
        type=_seconds_between(0, GUARD_INTERVAL[1]),
        metavar="SECONDS",
        help="keep running, with rounds this far apart",
    )
    parser.add_argument(
        "--action",
        choices=("report", "fall_back"),
        default="report",
        help="on a TSC that is proved wrong, only report it (default) or switch away from it",
    )
    parser.add_argument("--switch", action="store_true", help="early in a boot, make the switch that auto would")
    _add_max_offset(parser)
    parser.add_argument("--metrics", metavar="FILE", help="a file for node_exporter's textfile collector")
    parser.add_argument("--listen", metavar="ADDRESS:PORT", help="serve /metrics and /facts; no address means all")
    parser.add_argument("--name", help="the host's name in both; by default its host name")
    parser.add_argument(
        "--act-on-node", metavar="DIR", help="in a pod, switch through the node's clocksource0, mounted writable here"
    )
    parser.add_argument(
        "--state-dir", default=f"/{RUN_STATE_DIR}", metavar="DIR", help="where each round leaves its time"
    )


COMMANDS: Dict[str, Tuple[Callable[[Parser], None], str]] = {
    "check": (_add_check_options, "diagnose this host (the default)"),
    "explain": (_add_explain_options, "diagnose a sosreport or a kernel log"),
    "bench": (_add_bench_options, "time each clock call, beside its system call"),
    "warp": (_add_warp_options, "test whether time runs backwards between CPUs: 0 pass, 2 fail, 3 inconclusive"),
    "callers": (_add_callers_options, "count clock system calls by process; needs root"),
    "compare": (
        _add_compare_options,
        "measure what another clocksource gains a command; it switches back and forth; needs root",
    ),
    "fix": (_add_fix_options, "switch to a fast clocksource after testing it, or away from a wrong one; needs root"),
    "undo": (_add_undo_options, "take back every change of fix, the role and the guard; needs root"),
    "guard": (
        _add_guard_options,
        "keep checking; or one round: 0 done, 2 time is still wrong, 3 it could not do its job",
    ),
}


def parse_arguments(arguments: List[str]) -> Options:
    """Parses the command line. Without a command, it is `check`."""
    # A shell alias puts this option before the command.
    if len(arguments) > 1 and arguments[0] == NO_NATIVE_CODE and arguments[1] in COMMANDS:
        arguments = [arguments[1], NO_NATIVE_CODE, *arguments[2:]]
    first = arguments[0] if arguments else ""
    starts_with_option_of_check = first.startswith("-") and first not in ("-h", "--help", "--version")
    if not arguments or starts_with_option_of_check:
        arguments = ["check", *arguments]
    parser = Parser(prog="timekeeping", description=ABOUT, epilog=EXAMPLES)
    parser.add_argument("--version", action="version", version=f"timekeeping {VERSION}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    # Building only the parser that is needed makes the tool start sooner.
    needed = [arguments[0]] if arguments[0] in COMMANDS else list(COMMANDS)
    for name in needed:
        add_options, summary = COMMANDS[name]
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        add_options(command)
        command.add_argument(
            NO_NATIVE_CODE,
            dest="native_code",
            action="store_false",
            help="load no native code, and so do without costs and the warp test",
        )
    return parser.parse_args(arguments)
