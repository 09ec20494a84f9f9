---
# One vCPU's TSC is really offset. The kernel has not noticed; the pre-check must.
platforms:
  - name: ahead
    clocksource: hpet
  - name: behind
    clocksource: hpet
