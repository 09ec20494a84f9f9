---
# Under a real Xen, the xen source is found slow and replaced.
platforms:
  - name: dom0
    profile: xen
