---
# The modules that only read are right on every clocksource that a guest offers. A fast host is left alone.
platforms:
  - name: plain
