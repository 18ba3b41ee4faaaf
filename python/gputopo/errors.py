"""Exceptions. Each carries the library's message and status."""

from __future__ import annotations

from .enums import Status


class Error(Exception):
    """Anything that the library refused."""

    def __init__(self, message: str, status: Status = Status.INVALID_ARGUMENT) -> None:
        super().__init__(message)
        self.status = status


class ClosedError(Error, ValueError):
    """The topology, cluster or plan was used after it was closed."""


class InvalidArgumentError(Error, ValueError):
    """A mistake in the call."""


class NotFoundError(Error, LookupError):
    """Nothing has that name."""


class InputError(Error, ValueError):
    """A file or text is damaged, of another format or past a limit."""


class SystemCallError(Error, OSError):
    """The operating system refused."""


class UnknownError(Error):
    """The answer needs a fact that is not known for this machine."""


class ImpossibleError(Error):
    """A well-formed request that this machine cannot meet."""


def error_for(status: Status, message: str) -> Exception:
    if status == Status.NO_MEMORY:
        return MemoryError(message)
    kinds: dict[Status, type[Error]] = {
        Status.UNKNOWN: UnknownError,
        Status.INVALID_ARGUMENT: InvalidArgumentError,
        Status.NOT_FOUND: NotFoundError,
        Status.BAD_INPUT: InputError,
        Status.OVER_LIMIT: InputError,
        Status.IS_CLUSTER: InputError,
        Status.SYSTEM_ERROR: SystemCallError,
        Status.IMPOSSIBLE: ImpossibleError,
    }
    return kinds.get(status, Error)(message, status)
