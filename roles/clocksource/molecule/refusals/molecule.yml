---
# What must change nothing: a demoted TSC, a bad name, and a user without privilege.
platforms:
  - name: demoted
    profile: demoted
  - name: slow
    clocksource: hpet
