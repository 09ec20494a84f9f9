"""A block of shell that edits GRUB's two command line variables after all other code has set them."""

import re
from typing import List, NamedTuple, Sequence

from .words import PLAIN_WORD, REPEATING, Edit, canonical, key

_BEGIN = "# BEGIN timekeeping.linux.kernel_args\n"
_END = "# END timekeeping.linux.kernel_args\n"
_BLOCK = re.compile(f"(?ms)^{re.escape(_BEGIN)}.*?^{re.escape(_END)}")

# It splits words as GRUB does, so that it stays right whatever is written in the other files later.
_PROGRAM = r"""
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
    add: List[str]
    drop: List[str]  # words, or keys that go with any value

    def extended(self, edit: Edit, in_effect: Sequence[str]) -> "Overlay":
        """Take on only the part of `edit` that does not hold yet: what was there before stays its owner's."""
        surplus = edit.surplus(in_effect)
        drop = [canonical(word) for word in edit.remove if Edit([], [word]).surplus(surplus)]
        contested = {key(word) for word in surplus + edit.missing(in_effect)} - REPEATING
        drop += [key(word) for word in edit.add if "=" in word and key(word) in contested]
        drop = list(dict.fromkeys(self.drop + drop))
        theirs = Edit([], drop).strip(in_effect)
        return Overlay(edit.strip(Edit(edit.missing(theirs), []).apply(self.add)), drop)


def read(script: str) -> Overlay:
    block = _BLOCK.search(script)

    def words(name: str) -> List[str]:
        line = re.search(f"(?m)^timekeeping_{name}='(.*)'$", block.group() if block else "")
        return [word for word in line.group(1).split() if PLAIN_WORD.match(word.replace("-", "_"))] if line else []

    return Overlay(words("add"), words("drop"))


def render(overlay: Overlay) -> str:
    if not overlay.add and not overlay.drop:
        return ""
    return (
        f"{_BEGIN}# Ansible rewrites what is between these marks, and `revert: true` takes it away.\n"
        f"timekeeping_add='{' '.join(overlay.add)}'\n"
        f"timekeeping_drop='{' '.join(overlay.drop)}'\n"
        f"{_PROGRAM}{_END}"
    )


def write(script: str, overlay: Overlay) -> str:
    """Replace the script's block, or else append one. Text outside it stays."""
    block = render(overlay)
    if _BLOCK.search(script) or not block:
        return _BLOCK.sub(lambda _: block, script, count=1)
    return script + ("\n" if script and not script.endswith("\n") else "") + block


def removed(script: str) -> str:
    return write(script, Overlay([], []))
