"""The Classify tab. It displays what the logic holds and forwards the reader's actions to it."""
