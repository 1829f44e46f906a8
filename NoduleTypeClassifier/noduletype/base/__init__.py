"""What every other package builds on: frames, typed text, safe file writing, HTML, statistics and the console."""
