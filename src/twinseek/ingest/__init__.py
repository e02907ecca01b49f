"""From files and records to committed passages."""
