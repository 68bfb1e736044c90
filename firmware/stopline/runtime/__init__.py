# Runs the core on a board: the interrupt path, the parts, the chores and the link.
