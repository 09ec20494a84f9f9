---
# A host on hpet is switched to tsc and back. A bad name, and a user without privilege, change nothing.
platforms:
  - name: slow
    clocksource: hpet
scenario:
  test_sequence: [create, check, converge, idempotence, verify, side_effect, destroy]
