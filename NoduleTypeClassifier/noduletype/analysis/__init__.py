"""What is worked out from a scan."""
