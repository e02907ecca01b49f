"""The largest input that twinseek accepts. Each limit is listed in docs/limits.md."""

from .errors import LimitExceeded

ID_BYTES = 1024
DOCUMENT_CHARACTERS = 64_000_000
TITLE_CHARACTERS = 10_000
METADATA_BYTES = 4_000_000
METADATA_DEPTH = 32
DIMENSIONS = 16_000
QUERY_CHARACTERS = 100_000
RESULTS = 10_000  # offset + k, and depth
FILTER_DEPTH = 32
FILTER_CLAUSES = 1_000
FILTER_VALUES = 1_000_000
FILTER_BOUND_BYTES = 512  # the operand of $prefix or of a range over text
FILE_BYTES = 256_000_000
EXPANDED_BYTES = 1_000_000_000  # what a zipped file (DOCX, PPTX, XLSX) may unpack to


def enforce(size: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a size past its limit. `what` names the thing and its unit: "characters in the query"."""
    if size > limit:
        raise LimitExceeded(f"{size:,} {what} is past the limit of {limit:,}; {remedy}")
