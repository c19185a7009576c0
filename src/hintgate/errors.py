"""Every error that Hintgate reports to a person.

HintgateError
├── InvalidInput
│   ├── TooLarge
│   └── UnsupportedFormat
├── Unauthorized
├── Forbidden
├── NotFound
├── Conflict
├── Busy
└── Unavailable
    ├── StorageFailure
    ├── DamagedIndex
    ├── ModelUnavailable
    │   ├── ModelBusy
    │   ├── RequestRefused
    │   └── TextRefused
    ├── NoReply
    │   └── OverBudget
    ├── OverDailyCap
    ├── DamagedCheckpoint
    └── ScorerFailure
"""


class HintgateError(Exception):
    """A failure with a cause and a remedy. `status` is its HTTP status."""

    status = 500

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy


class InvalidInput(HintgateError):
    status = 422


class TooLarge(InvalidInput):
    status = 413


class UnsupportedFormat(InvalidInput):
    status = 415


class Unauthorized(HintgateError):
    status = 401


class Forbidden(HintgateError):
    status = 403


class NotFound(HintgateError):
    status = 404


class Conflict(HintgateError):
    status = 409


class Busy(HintgateError):
    status = 429

    def __init__(self, cause: str, retry_after: int) -> None:
        super().__init__(cause, f"Try again in {retry_after} s.")
        self.retry_after = retry_after


class Unavailable(HintgateError):
    status = 503


class StorageFailure(Unavailable):
    """The database or the graph state cannot be reached or written. The run is not at fault."""

    retry_after = 2


class DamagedIndex(Unavailable):
    pass


class ModelUnavailable(Unavailable):
    pass


class ModelBusy(ModelUnavailable):
    """Throttled or down. Another attempt may work."""

    def __init__(
        self, cause: str, remedy: str, retry_after: float = 0, answered: int | None = None
    ) -> None:
        """`answered` is the provider's HTTP status."""
        super().__init__(cause, remedy)
        self.retry_after = retry_after
        self.answered = answered


class RequestRefused(ModelUnavailable):
    """The provider found a request invalid. A changed one may work."""

    def __init__(self, cause: str, detail: str) -> None:
        """`detail` is the provider's message. It may name an account, so askers never see it."""
        super().__init__(cause, "The service's log has the reason.")
        self.detail = detail[:1000]


class TextRefused(ModelUnavailable):
    """An embedder works, but not for this text."""


class NoReply(Unavailable):
    """A hosted model gave nothing usable for this question. The next may fare better."""


class OverBudget(NoReply):
    pass


class OverDailyCap(Unavailable):
    pass


class DamagedCheckpoint(Unavailable):
    pass


class ScorerFailure(Unavailable):
    pass
