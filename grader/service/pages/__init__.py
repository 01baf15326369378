"""The pages for learners and for staff."""
