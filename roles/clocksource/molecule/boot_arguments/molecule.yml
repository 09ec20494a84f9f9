---
# A boot argument is itself the cause. `auto` respects it; a named source removes it.
platforms:
  - name: no_tsc
