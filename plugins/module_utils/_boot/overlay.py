"""Reads and writes our block of shell code, which edits GRUB's two command line variables after they are set."""

import re
from typing import List, NamedTuple, Sequence

from .words import PLAIN_WORD, REPEATING, Edit, canonical, key

_BEGIN = "# BEGIN timekeeping.linux.kernel_args\n"
_END = "# END timekeeping.linux.kernel_args\n"
# An editor may have changed the ends of the lines. A BEGIN that has lost its END starts no block.
_BEGIN_LINE, _END_LINE = (rf"^{re.escape(mark.strip())}[ \t\r]*(?:\n|\Z)" for mark in (_BEGIN, _END))
_BLOCK = re.compile(f"(?ms){_BEGIN_LINE}(?:(?!{_BEGIN_LINE}).)*?{_END_LINE}")
_NOTICE = "# Ansible rewrites what is between these marks, and `revert: true` takes it away.\n"

# The ways to write a block, the easiest to read first. Only the filter can remove a word.
APPEND = 'GRUB_CMDLINE_LINUX="${{GRUB_CMDLINE_LINUX-}} {add}"\n'
PREPEND = 'GRUB_CMDLINE_LINUX="{add} ${{GRUB_CMDLINE_LINUX-}}"\n'  # for a line that a `--` or a `;` ends
FILTER = "timekeeping_add='{add}'\ntimekeeping_drop='{drop}'\n"

# The filter's code. It splits words as GRUB does, so it stays right whatever is written in the other files later.
_FILTER_PROGRAM = r"""
# Leaves in timekeeping_text the arguments $1, less those to drop, with $2 after the last that is the kernel's.
timekeeping_edit() {
  local rest="$1 " kept='' word='' plain='' quote='' escape='' char=''
  while [ -n "$rest" ]; do
    char=${rest%"${rest#?}"}
    case $escape$quote$char in
    escape*) escape='' plain=$plain${char#[[:cntrl:]]} ;;
    \\ | \"\\) escape=escape ;;
    \" | \') quote=$char ;;
    \"\" | \'\') quote='' ;;
    \;) break ;;
    \#) [ -n "$plain" ] || break; plain=$plain# ;;
    [[:blank:]] | '
')
      [ "$plain" != -- ] || break
      case " $timekeeping_drop " in
      *" $plain "* | *" ${plain%%=*} "*) [ -n "$plain" ] || kept=$kept$word ;;
      *) kept=$kept$word ;;
      esac
      word='' plain=''
      case $char in [[:blank:]]) ;; *) break ;; esac
      ;;
    *_) case $plain in *=*) plain=${plain}_ ;; *) plain=$plain- ;; esac ;;
    *' ') plain=$plain? ;;
    *) plain=$plain${char#[[:cntrl:]]} ;;
    esac
    word=$word$char rest=${rest#?}
  done
  timekeeping_text=$kept${2:+${kept:+ }$2${rest:+ }}$word$rest
  timekeeping_text=${timekeeping_text% } timekeeping_ended=$rest
}
timekeeping_edit "${GRUB_CMDLINE_LINUX-}" "$timekeeping_add"
GRUB_CMDLINE_LINUX=$timekeeping_text
if [ -z "$timekeeping_ended" ] && [ -n "${GRUB_CMDLINE_LINUX_DEFAULT-}" ]; then
  timekeeping_edit "$GRUB_CMDLINE_LINUX_DEFAULT" ''
  GRUB_CMDLINE_LINUX_DEFAULT=$timekeeping_text
fi
"""


class Overlay(NamedTuple):
    """The words that one block adds and drops."""

    add: List[str]
    drop: List[str]  # words, or keys that are dropped with any value

    def extended(self, edit: Edit, without_block: Sequence[str]) -> "Overlay":
        """Returns this overlay with the part of `edit` that is still needed.

        `without_block` has the words that the defaults give without this block.
        """

        def matches(pattern: str, words: Sequence[str]) -> bool:
            return bool(Edit([], [pattern]).unwanted(words))

        unwanted = edit.unwanted(Edit([], self.drop).strip(without_block))
        contested = {key(word) for word in unwanted} - REPEATING
        drop = [word for word in self.drop if key(word) not in edit.touched_keys() or matches(word, without_block)]
        drop += [canonical(word) for word in edit.remove if matches(word, unwanted)]
        drop += [key(word) for word in edit.add if "=" in word and key(word) in contested]
        drop = list(dict.fromkeys(drop))
        missing = edit.missing(Edit([], drop).strip(without_block))
        return Overlay(edit.strip(Edit(missing, []).apply(self.add)), drop)

    def forms(self) -> List[str]:
        """Returns the templates that can express this overlay, the easiest to read first."""
        return [FILTER] if self.drop else [APPEND, PREPEND, FILTER]

    def describe(self) -> str:
        steps = [f"{verb} {' '.join(words)}" for verb, words in (("adds", self.add), ("removes", self.drop)) if words]
        return " and ".join(steps)


def read(script: str) -> Overlay:
    """Returns what the script's block adds and drops. Both lists are empty if there is no block."""
    block = _BLOCK.search(script)
    text = block.group() if block else ""
    # grubby overwrites this line with all of the host's words, which are then none of ours.
    assigned = re.search(r'(?m)^GRUB_CMDLINE_LINUX="([^"]*\$\{?GRUB_CMDLINE_LINUX[^"]*)"', text)
    return Overlay(_plain_words(assigned.group(1)), []) if assigned else _filter_lists(text)


def read_unmarked(script: str) -> Overlay:
    """Returns what a filter adds and drops whose BEGIN and END marks somebody has deleted."""
    return _filter_lists(removed(script))


def _filter_lists(text: str) -> Overlay:
    def words_of(name: str) -> List[str]:
        line = re.search(f"(?m)^timekeeping_{name}='([^']*)'", text)
        return _plain_words(line.group(1)) if line else []

    return Overlay(words_of("add"), words_of("drop"))


def _plain_words(text: str) -> List[str]:
    return [word for word in text.split() if PLAIN_WORD.match(word.replace("-", "_"))]


def render(overlay: Overlay, form: str) -> str:
    """Returns the text of a block, or "" if the overlay changes nothing."""
    if not overlay.add and not overlay.drop:
        return ""
    body = form.format(add=" ".join(overlay.add), drop=" ".join(overlay.drop))
    return f"{_BEGIN}{_NOTICE}{body}{_FILTER_PROGRAM if form == FILTER else ''}{_END}"


def write(script: str, overlay: Overlay, form: str) -> str:
    """Returns the script with its block replaced, or else with one appended. Text outside the block stays."""
    block = render(overlay, form)
    if _BLOCK.search(script) or not block:
        return _BLOCK.sub(lambda __: block, script, count=1)
    return script + ("\n" if script and not script.endswith("\n") else "") + block


def removed(script: str) -> str:
    """Returns the script without our block."""
    return _BLOCK.sub("", script, count=1)
