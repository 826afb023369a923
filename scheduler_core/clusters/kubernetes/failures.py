"""The two ways in which a request fails."""

from scheduler_core.errors import KschedError


class ApiError(KschedError):
    """The API server said no or, with a `status` of 0, did not answer. A write may then have happened or not."""

    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    @property
    def passing(self) -> bool:
        """Whether the same request may well succeed later."""
        return self.status in (0, 401, 429) or self.status >= 500


class NotLeadingError(KschedError):
    """The write was not sent, since this replica does not hold the Lease."""

    def __init__(self) -> None:
        super().__init__("this replica no longer holds the Lease")
