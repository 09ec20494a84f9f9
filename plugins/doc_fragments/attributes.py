"""The attributes that the modules share, worded once."""


class ModuleDocFragment:
    # For modules that only read.
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Runs in check mode.
    support: full
    details: It changes nothing in any mode.
  diff_mode:
    description: Shows what changed, or would change, under C(--diff).
    support: N/A
    details: It changes nothing in any mode.
"""

    CHANGES = r"""
options: {}
attributes:
  check_mode:
    description: Says in check mode what would change, and changes nothing.
    support: full
  diff_mode:
    description: Shows what changed, or would change, under C(--diff).
    support: full
"""
