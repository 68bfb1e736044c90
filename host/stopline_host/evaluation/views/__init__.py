"""The truth set against what the controller said: matrices, mistakes and the verdict."""
