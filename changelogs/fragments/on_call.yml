---
bugfixes:
  - >-
    clocksource_compare, ``timekeeping compare`` - the figure is no longer taken from a colour code, from a part of a number such as
    ``4000,50``, or from the middle of a long output. ``12.1k`` is 12,100. Text that could mean two numbers, and a unit that changes
    between runs, end the comparison. The result shows how the first figure was read.
  - >-
    clocksource_compare, ``timekeeping compare`` - SIGQUIT restores the clocksource, ``nohup`` is respected, and the command ends
    even if the comparison is killed.
minor_changes:
  - >-
    The commands that ``timekeeping check``, ``fix`` and ``undo`` print name the tool as it was started, also when it was piped over
    ssh or run from a clone. A fix ends by saying how to undo it.
  - Each alert has an entry in the runbook, which its annotation ``runbook`` names.
  - The script ``scripts/build`` also writes the tool as one file.
