---
DOCUMENTATION:
  name: _audit_hosts
  short_description: Private, the host pattern of the audit
  version_added: 1.0.0
  author: [The timekeeping.linux maintainers (!UNKNOWN)]
  description:
    - For this collection's playbooks only. It fails for an inventory that is mistyped or empty.
  positional: sources
  options:
    _input:
      description: The names of all hosts.
      type: list
      elements: str
      required: true
    sources:
      description: The value of C(ansible_inventory_sources).
      type: list
      elements: str
      required: true
RETURN:
  _value:
    description: V(all), or V(localhost) if no inventory was named.
    type: str
