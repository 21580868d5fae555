"""Ways to watch a script run: the trace, the profile and the repl."""
