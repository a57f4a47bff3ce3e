"""The errors that users see: one line that names the cause and, where there is one, the remedy."""


class InputError(ValueError):
    """A file or a value cannot be used. The command exits with status 1."""


class UsageError(InputError):
    """The call itself is wrong: a missing path, a bad option, an extra that is not installed. Status 2."""


def printable(text: str) -> str:
    """Blank the control characters, so that a file's name cannot break the line or steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
