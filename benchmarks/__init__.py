"""Measurements of speed and ranking. Run each as `python -m benchmarks.NAME --help`."""
