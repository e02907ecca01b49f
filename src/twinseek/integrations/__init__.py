"""Adapters: an index inside other frameworks, and other engines as retrievers. Each module needs its own extra."""
