"""Assignments, rosters, handouts, submissions and the gradebook."""
