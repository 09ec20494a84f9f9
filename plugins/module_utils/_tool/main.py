"""The tool's entry point. It runs one command, and turns every failure into a line and an exit status."""

import os
import sys
from typing import List

from .._codes import Code
from .._errors import TimekeepingError
from .arguments import Options, parse_arguments
from .terminal import UNKNOWN, print_error

INTERRUPTED = 130


def main(arguments: List[str]) -> int:
    options = parse_arguments(arguments)
    try:
        status = _run(options)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as after `| head`
        _discard_output()
    except TimekeepingError as error:
        _fail(options, str(error), error.code)
        return INTERRUPTED if error.code == Code.INTERRUPTED else UNKNOWN
    except OSError as error:
        _fail(options, f"The system refused an operation: {error}", Code.OS_ERROR)
    except Exception as error:  # Python would exit with 1, which means "slow"
        _fail(options, f"This is a bug in the tool, so please report it: {error!r}", Code.INTERNAL_ERROR)
    return UNKNOWN


def _run(options: Options) -> int:
    """Runs the chosen command. It is imported late, since the tool compiles every import on every run."""
    if options.command == "explain":
        from .explain import explain

        return explain(options)
    if not sys.platform.startswith("linux"):
        raise TimekeepingError(f"Not Linux: this host runs {sys.platform}. Only explain works here.", Code.NOT_LINUX)
    if options.command == "check":
        from .check import check

        return check(options)
    if options.command == "guard":
        from .guard import guard

        return guard(options)
    if options.command in ("fix", "undo"):
        from .change import change

        return change(options)
    if options.command == "compare":
        from .compare import compare

        return compare(options)
    from .measure import COMMANDS

    return COMMANDS[options.command](options)


def _fail(options: Options, message: str, code: str) -> None:
    print_error(message)
    try:
        if getattr(options, "json", False):
            from .terminal import print_json

            print_json({"failed": True, "msg": message, "code": code})
        sys.stdout.flush()
    except OSError:
        _discard_output()


def _discard_output() -> None:
    """Points standard output at /dev/null. Python would otherwise retry the write at exit, with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
