"""The lab's one error."""


class LabError(Exception):
    """The lab itself failed, as opposed to the collection under test."""
