"""Errors that a user can act on. Each message names the cause and the fix."""


class CitebatchError(Exception):
    """The job could not go on."""

    exit_code = 1
    reason = "error"


class UsageError(CitebatchError):
    """The call, the job file or one of its sheets is wrong."""

    exit_code = 2
    reason = "usage"


class JobLockedError(CitebatchError):
    """Another process holds the job."""

    exit_code = 75
    reason = "locked"
