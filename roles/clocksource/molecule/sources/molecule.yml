---
# The modules that only read are right on every clocksource that a guest offers.
platforms:
  - name: plain
  - name: dom0
    profile: xen
