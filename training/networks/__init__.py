"""Trains the networks: one `Task` for each network, and the loop that runs a task."""
