"""From an instructor's model and loss to a suite. A learner's `check` makes the same one from the manifest."""
