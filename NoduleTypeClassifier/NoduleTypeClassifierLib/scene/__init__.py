"""The Slicer logic: it binds the core's scans and cases to nodes in the scene, and uses no Qt."""
