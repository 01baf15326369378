"""Submission and suite in, Report out."""
