"""The neural networks and the code that runs them. This is the only package of the core that imports torch."""
