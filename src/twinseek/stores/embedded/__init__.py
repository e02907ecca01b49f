"""The embedded store: SQLite holds the truth, and memory-mapped segments derived from it give the speed."""
