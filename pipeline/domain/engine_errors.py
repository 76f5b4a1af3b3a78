"""The errors that an engine's client raises."""

from pipeline.errors import CitebatchError


class MissingCredentialsError(CitebatchError):
    reason = "no_key"


class ServiceUnavailableError(CitebatchError):
    """A call failed for a transient reason. If it was a create, it may have taken effect."""

    reason = "service_unavailable"

    def __init__(self, message: str, *, answered: bool = False) -> None:
        super().__init__(message)
        self.answered = answered  # the service itself responded, so the base URL is right


class NotAcceptedError(ServiceUnavailableError):
    """A transient failure of a call that is known to have had no effect."""


class BatchNotFoundError(ServiceUnavailableError):
    pass


class BatchTooLargeError(CitebatchError):
    """The batch was not created, and a smaller one may be."""


class UploadTimeoutError(BatchTooLargeError):
    """The request body arrived too slowly. Unlike its base class, it does not show that any one item is too long."""


class RefusedError(CitebatchError):
    """The call had no effect, and will fail until the account or the configuration changes."""

    reason = "refused"


class BatchesUnsupportedError(CitebatchError):
    """The base URL has no batch endpoint. The call had no effect."""

    reason = "no_batch_endpoint"
