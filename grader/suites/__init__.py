"""The hidden pytest suites, one per code exercise."""
