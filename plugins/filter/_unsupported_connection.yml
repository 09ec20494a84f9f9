---
DOCUMENTATION:
  name: _unsupported_connection
  short_description: Private, why a host must be sent no module
  version_added: 1.0.0
  author: [The timekeeping.linux maintainers (!UNKNOWN)]
  description:
    - For this collection's playbooks only. It recognises Windows hosts and network devices by their connection.
  options:
    _input:
      description: The host's variables.
      type: dict
      required: true
RETURN:
  _value:
    description: The reason, or an empty string.
    type: str
