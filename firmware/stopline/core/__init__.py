# The stop decision: one pure step, in integers that fit 31 bits, which allocates nothing.
# The same files run on the board, in a replay and in the scenario suite.
#
#   neuron    whether a thing calls for a stop. Start here
#   guards    more caution, on top of the neuron
#   decide    the step, which calls the rest in this order:
#   motion    how far the robot has moved and turned
#   tracker   which thing an echo came from
#   follow    where that thing is, and how fast it moves
#   memory    what to believe about a thing that has fallen silent
#   survey    applies the neuron and the guards, or close_up, to each thing
#   faults    what is broken
#   throttle  what is left of the request
#   state     the name of every number that they share
