# The stop decision: one pure step, in integers that fit 31 bits, which allocates nothing.
# The same files run on the board, in a replay and in the scenario suite.
#
#   decide    the step: calls the rest, in this order
#   motion    how far the robot has moved and turned
#   faults    what is broken
#   tracker   which thing an echo came from, and where that thing is now
#   memory    what to believe about a thing that has fallen silent
#   neuron    whether a thing calls for a stop
#   guards    more caution, on top of the neuron
#   throttle  what is left of the request
#   state     the name of every number that they share
