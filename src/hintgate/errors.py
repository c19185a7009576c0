"""Every error that Hintgate reports to a person.

HintgateError
├── InvalidInput
│   ├── TooLarge
│   └── UnsupportedFormat
├── Unauthorized
├── Forbidden
├── NotFound
├── Conflict
└── Unavailable
    ├── ModelUnavailable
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


class Unavailable(HintgateError):
    status = 503


class ModelUnavailable(Unavailable):
    pass


class DamagedCheckpoint(Unavailable):
    pass


class ScorerFailure(Unavailable):
    pass
