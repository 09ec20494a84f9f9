---
# One vCPU's TSC is really offset. The kernel has not noticed; the warp test must.
platforms:
  - name: ahead
    clocksource: hpet
  - name: behind
    clocksource: hpet
