"""Text to terms: one analyzer for documents and queries, on every store."""
