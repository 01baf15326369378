"""The code that runs beside the learner's. It imports nothing from `grader`, and nothing it says is trusted."""
