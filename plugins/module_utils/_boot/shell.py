"""Sources GRUB's defaults in a real shell, as the generator does."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
from typing import Dict, List, Mapping, NamedTuple

from .._codes import Code
from .._errors import Refusal
from .._process import SYSTEM_PATH, ProcessResult
from .._root import Root
from .._storage.scratch import scratch_directory
from . import confine, overlay
from .files import encode, read_exactly
from .quoting import QuotingRefusal
from .shell_text import only_assigns
from .tools import run_in

TIMEOUT_S = 30.0
CMDLINE_VARIABLES = ("GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT")

# Where an image's script names one of these, it means the image's file and not the builder's.
_DATA_PATH = re.compile(r"(?<![\w./])/((?:etc|boot|var/lib|usr/(?:lib|share|etc|local/etc))/[\w./+@-]*)", re.ASCII)
_COPIES = "./timekeeping-copies"
_MAX_COPIES = 500
# What the generator defines before it reads the defaults, as far as they call it.
_GENERATOR_LIBRARY = """
gettext() { printf %s "$*"; }
gettext_printf() { printf "$@"; }
grub_warn() { echo "Warning: $*" >&2; }
"""


class Shell(NamedTuple):
    root: Root
    bash: bool  # whether the host's /bin/sh is bash
    trusted: bool  # the running host's own code, which its generator runs as root anyway

    def source(self, scripts: Mapping[str, str]) -> Dict[str, str]:
        """Returns the GRUB_ and SUSE_ variables that the scripts, given as name and text, leave set.

        If the shell fails, the refusal names the last script.
        """
        mentioned = re.findall(r"\b(?:GRUB|SUSE)_\w+", "\n".join(scripts.values()), re.ASCII)
        names = sorted({*CMDLINE_VARIABLES, "GRUB_ENABLE_BLSCFG", *mentioned})
        # Only builtins follow the scripts, which may have changed PATH or LD_PRELOAD. They print each variable as `=`
        # and its value, or as nothing if it is unset, and then a NUL.
        program = _GENERATOR_LIBRARY + "".join(f". {shlex.quote(f'{_COPIES}/{name}')} >&2\n" for name in scripts)
        program += "".join(f"printf '%s\\000' \"${{{name}+=}}${{{name}-}}\"\n" for name in names)
        with scratch_directory() as scratch:
            self._write_copies(scripts, scratch)
            outcome = self._run(program, scratch, scripts)
        values = outcome.output.replace(_COPIES, "").split("\0")[:-1]
        if not outcome.succeeded or len(values) != len(names):
            ending, __, errors = outcome.ending.replace(_COPIES, "").partition(": ")
            raise QuotingRefusal(
                f"GRUB's generator would stop at its defaults, since the shell {ending}. "
                f"Fix /{list(scripts)[-1]} first.{_hints(scripts)}",
                Code.DEFAULTS_BROKEN,
                errors and f"The shell's errors: {errors}",
            )
        return {name: value[1:] for name, value in zip(names, values) if value}

    def _run(self, program: str, scratch: str, scripts: Mapping[str, str]) -> ProcessResult:
        """Runs the shell program. An image's scripts are confined, or else may only assign variables."""
        command = [*self._interpreter(), "-ec", program]
        environment = {"PATH": SYSTEM_PATH, "LC_ALL": "C", "sysconfdir": "/etc"}
        if self.root.directory != "/":
            environment["sysconfdir"] = f"{_COPIES}/etc"
        if not self.trusted:
            with contextlib.suppress(subprocess.SubprocessError):
                return run_in(command, scratch, environment, TIMEOUT_S, confine.confine)
            for name, text in scripts.items():
                if not only_assigns(text.replace(overlay.render(overlay.read(text), overlay.FILTER), "")):
                    raise Refusal(
                        f"The image's /{name} runs commands, and this machine offers neither Landlock nor a mount "
                        "namespace to confine them. Build on one that does, or run the task inside the image.",
                        Code.CANNOT_CONFINE,
                    )
        return run_in(command, scratch, environment, TIMEOUT_S)

    def _interpreter(self) -> List[str]:
        """Returns the command for the shell that is most like the system's /bin/sh."""
        if self.trusted and self.root.directory == "/":
            return ["/bin/sh"]
        found = shutil.which("bash" if self.bash else "dash", path=SYSTEM_PATH)
        if found is None:
            return ["/bin/sh"]
        return [found, "--posix"] if self.bash else [found]

    def _write_copies(self, scripts: Mapping[str, str], scratch: str) -> None:
        """Writes the scripts under `scratch`. For a root other than /, also copies the files that they name."""
        texts = dict(scripts)
        if self.root.directory != "/":
            texts = {
                name: _DATA_PATH.sub(rf"{_COPIES}/\1", text) for name, text in self._with_named_files(texts).items()
            }
        for name, text in texts.items():
            path = os.path.join(scratch, _COPIES, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(encode(text))
        if not self.trusted and os.geteuid() == 0:
            with contextlib.suppress(OSError):  # then the child cannot become that user either
                for directory, __, files in os.walk(scratch):
                    for name in [".", *files]:
                        os.chown(os.path.join(directory, name), confine.NOBODY, confine.NOBODY)

    def _with_named_files(self, scripts: Mapping[str, str]) -> Dict[str, str]:
        """Returns the scripts, with the text files that they name directly or through other files."""
        texts = dict(scripts)
        pending = list(scripts.values())
        while pending and len(texts) < _MAX_COPIES:
            for named in _DATA_PATH.findall(re.sub(r"(?m)^[ \t]*#.*", "", pending.pop())):
                listed = [named + name for name in self.root.names(named)] if named.endswith("/") else [named]
                for name in (os.path.normpath(f"/{each}").lstrip("/") for each in listed):
                    with contextlib.suppress(Refusal, OSError):  # a directory or a binary: the script finds none
                        text = None if name in texts else read_exactly(self.root, name)
                        if text is not None:
                            texts[name] = text
                            pending.append(text)
        return texts


def _hints(scripts: Mapping[str, str]) -> str:
    """Returns sentences about invisible characters that may have broken the scripts."""
    hints = [f" /{name} has Windows line endings." for name, text in scripts.items() if "\r\n" in text]
    hints += [f" /{name} starts with a byte order mark." for name, text in scripts.items() if text[:1] == "\ufeff"]
    return "".join(hints)
