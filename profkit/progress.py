"""How long steps tell their caller what they are doing. The library itself never prints."""


class Progress:
    """Says nothing. The command line has a subclass that shows it all."""

    def step(self, description: str, total_bytes: int | None = None) -> None:
        """A step begins, and the one before it is over."""

    def advance(self, size: int) -> None:
        """More bytes of the step are done."""

    def note(self, message: str) -> None:
        """Something that the user did not ask for in so many words, but should know."""
