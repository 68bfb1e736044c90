"""What really happened in a run, found without asking the neuron."""
