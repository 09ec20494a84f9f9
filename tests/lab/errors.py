"""The lab's own errors."""


class LabError(Exception):
    """The lab itself failed, as opposed to the collection under test."""


class GuestLost(LabError):
    """ssh could not reach the guest, or lost it."""
