"""Models that really train on public tables, with faults planted in the pipeline."""
