"""The HNSW index on the vectors: when there is one, how it is built, and how a query reaches it."""

from math import isqrt

from psycopg import errors

from .database import Session

EXACT = 10_000  # up to this many passages, comparing with every vector is as quick as a graph
_INDEXED_DIMENSIONS = 4000  # pgvector's limit for halfvec
MOST_DIMENSIONS = 4096  # up to here the graph leaves the last few numbers out; longer vectors are all compared
_LINKS, _BUILD_BREADTH = 16, 100
# hnsw.ef_search. On this many MiniLM vectors of documentation, asked real questions, recall@10 is 0.93 at 120,
# 0.96 at 200 and 0.975 at 300.
BREADTH, _MEASURED_AT, _MOST_BREADTH = 250, 100_000, 1000
_BYTES_BESIDE_VECTOR = 1000  # what a node takes while pgvector builds in memory


def is_worthwhile(passages: int, dimensions: int | None) -> bool:
    return passages > EXACT and 0 < (dimensions or 0) <= MOST_DIMENSIONS


def few(passages: int) -> int:
    """Up to how many passages a filter may keep for comparing them all to be quicker than walking past the others.

    The one takes time in proportion to their number, and the other in inverse proportion to their share.
    """
    return min(64 * isqrt(passages), 100_000)


def widen_search(session: Session, passages: int) -> None:
    """A larger graph needs a broader search for the same recall."""
    breadth = min(int(BREADTH * (passages / _MEASURED_AT) ** (1 / 3)), _MOST_BREADTH)
    if breadth > BREADTH:
        session.script(f"SET LOCAL hnsw.ef_search = {breadth}")


def indexed(vector: str, dimensions: int) -> str:
    """The expression that the graph is built on. The column has no fixed size, so that no write has to alter it."""
    if dimensions <= _INDEXED_DIMENSIONS:
        return f"({vector}::halfvec({dimensions}))"
    return f"(subvector({vector}, 1, {_INDEXED_DIMENSIONS})::halfvec({_INDEXED_DIMENSIONS}))"


def build_if_missing(session: Session, passages: int, dimensions: int) -> None:
    """Readers go on meanwhile. Only the tables' owner may, so another role leaves it to the owner's next write."""
    [(due, memory, buffers)] = session.run(
        """SELECT to_regclass($1) IS NULL AND pg_has_role(relowner, 'USAGE'),
            pg_size_bytes(current_setting('maintenance_work_mem')), pg_size_bytes(current_setting('shared_buffers'))
        FROM pg_class WHERE oid = to_regclass($2)""",
        session.names["graph"],
        session.names["passages"],
    )
    if not due:
        return
    # A build that outgrows its memory is many times slower. shared_buffers tells how much the server can spare.
    memory = max(memory, min(passages * (2 * dimensions + _BYTES_BESIDE_VECTOR), max(buffers, 256 << 20)))
    build = f"""SET LOCAL maintenance_work_mem = {memory >> 10}; CREATE INDEX "{{prefix}}graph" ON {{passages}}
        USING hnsw ({indexed("vector", dimensions)} halfvec_ip_ops)
        WITH (m = {_LINKS}, ef_construction = {_BUILD_BREADTH})"""
    try:
        session.script("SAVEPOINT graph;" + build)
    except (errors.DiskFull, errors.OutOfMemory):  # workers share memory, of which a container has 64 MB by default
        session.script("ROLLBACK TO graph; SET LOCAL max_parallel_maintenance_workers = 0;" + build)
