"""WarpScript in IPython and Jupyter: the magics, and how values are shown."""
