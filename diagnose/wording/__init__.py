"""Fills in the sentences of `reports/` and writes numbers, in either language."""
