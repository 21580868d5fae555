"""Records as files: their formats, and where they go."""
