"""Hides the value of every boot argument that does not bear on time, since any of them may be a password."""

import os
import re
from typing import Match, Optional

from .._root import Root
from .boot_args import parse_boot_args
from .records import KernelLog

HIDDEN = "<hidden>"

# What these hold is arguments, or is ours: each argument in it is judged by itself.
_HOLDERS = r"GRUB_CMDLINE_\w+|kernelopts|kargs|timekeeping_\w+|clocksource_\w+|--[\w-]+"
_KEY = r"[\w.][\w.:-]*"
# A quote that ends a word closes a string that began before the argument.
_CLOSING = r"""\\?["']+[,\]]*(?!\S)"""
_VALUE = rf"""(?:(?!{_CLOSING})(?:\\"[^\n]*?(?:\\"|$)|\\[\s\S]|"[^"\n]*"?|'[^'\n]*'?|[^\s"'\\]+))+"""
_ARGUMENT = (
    r"(?m)^timekeeping_edit\(\) \{$[\s\S]*?^\}$"  # our own shell function, which holds no argument
    rf"""|(?<![\w.:-])(?:{_HOLDERS})\+?=["']?"""
    rf"""|(?P<quote>\\?"|')(?P<quoted>{_KEY})=(?P<inside>.*?)(?=(?P=quote)[,\]"']*(?!\S)|$)"""
    rf"|(?<![\w.:])(?P<key>{_KEY})=(?P<value>{_VALUE})"
)

# Only root can read these, and no report names what is in them. The last is replaced at each boot.
_SECRETS = (
    *(f"etc/ssh/ssh_host_{kind}_key" for kind in ("ed25519", "ecdsa", "rsa")),
    "var/lib/systemd/random-seed",
)


def hide_values(text: str) -> str:
    """For a command line, a boot file, a log line or a message that quotes one of those."""
    return re.sub(_ARGUMENT, _hidden, text) if "=" in text else text


def _hidden(found: Match[str]) -> str:
    key, value = found.group("key") or found.group("quoted"), found.group("value") or found.group("inside")
    if not value:
        return found.group()
    shown = value if "=" not in value and parse_boot_args([f"{key}={value}"]).words else HIDDEN
    return f"{found.group('quote') or ''}{key}={shown}"


def log_without_values(log: KernelLog) -> KernelLog:
    """The facts quote these lines, and a console can run the command line into one of them."""
    return log._replace(
        events=[event._replace(line=hide_values(event.line)) for event in log.events],
        watchdog_details=[hide_values(line) for line in log.watchdog_details],
        trigger=log.trigger and log.trigger._replace(line=hide_values(log.trigger.line)),
        statements=[said._replace(line=hide_values(said.line)) for said in log.statements],
        earlier=[log_without_values(boot) for boot in log.earlier],
    )


def keyed_digest(root: Root, digest: str) -> str:
    """Changes with `digest`. Only this host can compute it, so a reader cannot try passwords against it."""
    import hmac  # pylint: disable=import-outside-toplevel  # the facts and the guard never need it

    return hmac.new(_secret(root) or os.urandom(32), digest.encode(), "sha256").hexdigest()


def _secret(root: Root) -> Optional[bytes]:
    """Without one, no two digests are equal, and so an approved plan leaves the host alone."""
    return next((text.encode() for text in map(root.text, _SECRETS) if text), None)
