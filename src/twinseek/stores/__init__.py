"""Where documents, passages and settings are kept."""
