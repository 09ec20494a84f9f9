"""Host names as Ansible's host patterns."""

import re


def pattern_of(name: str) -> str:
    """A pattern that matches only this host, even one named `web*` or `!db`.

    Ansible splits a pattern at commas, colons and blanks before it reads it, so none of those may stay.
    """
    if re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        return name
    return "~^" + re.sub(r"[^A-Za-z0-9_-]", lambda match: f"\\U{ord(match[0]):08x}", name) + r"\Z"
