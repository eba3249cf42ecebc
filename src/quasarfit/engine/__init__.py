"""The variable-projection solver: profiles, columns, amplitudes, steps, and the executors that run them."""
