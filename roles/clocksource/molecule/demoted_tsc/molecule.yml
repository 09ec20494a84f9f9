---
# A TSC that the kernel gives up at every boot is refused, and brought back once the user trusts it.
platforms:
  - name: demoted
    profile: demoted
