"""Every error that twinseek raises on purpose."""


class TwinseekError(Exception):
    """The base of every error raised on purpose."""


class InvalidInput(TwinseekError, ValueError):
    """A document, query, filter, file or option that cannot be used as given."""


class LimitExceeded(InvalidInput):
    """Input past one of the limits in `twinseek.limits`."""


class IndexNotFound(TwinseekError):
    """The location holds no index."""


class SettingsMismatch(TwinseekError):
    """The index was built with another model, language or passage size than the one given."""


class ModelError(TwinseekError):
    """A model could not be loaded, or it or its endpoint failed."""


class MissingExtra(TwinseekError, ImportError):
    """A feature needs packages that are not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f"{feature} needs the {extra!r} extra; install twinseek[{extra}]")


class StoreError(TwinseekError):
    """The store is unreachable, busy, full or read-only, or it refused a request."""


class CorruptIndex(StoreError):
    """A stored file is damaged."""


class OutOfScope(TwinseekError):
    """A write through a scoped view would touch a document outside its filter."""
