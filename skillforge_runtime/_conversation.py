"""What one context of an agent has been told so far."""


class Conversation:
    def __init__(self) -> None:
        self.shown: set[str] = set()  # skill ids
        self.spent = 0  # characters
        self.topics: set[str] = set()  # the entities that the latest task pointed at
        self.warned: set[str] = set()

    def forget(self) -> None:
        """After compaction the agent no longer has what it was shown, but still has its task."""
        self.shown.clear()
        self.spent = 0
