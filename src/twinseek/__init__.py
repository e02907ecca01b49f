"""Hybrid retrieval for RAG."""
