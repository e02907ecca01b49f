"""Judged queries, metrics, comparison, tuning and reports."""
