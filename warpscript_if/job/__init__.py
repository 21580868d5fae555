"""Jobs: their scripts, inputs, threads and records."""
