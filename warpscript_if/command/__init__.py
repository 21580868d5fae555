"""The `warpscript` command."""
