"""Failures that a user can act on. Each says what happened and, in `hint`, what to do."""


class OrdersError(Exception):
    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message, self.hint = message, hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class SettingsError(OrdersError):
    """Wrong settings or usage."""

    exit_code = 2


class NotFound(OrdersError):
    """The batch, order, run or folder that was named does not exist."""


class Blocked(OrdersError):
    """A check or a table's own rules stop the batch."""


class Busy(OrdersError):
    """Another writer holds the destination."""
