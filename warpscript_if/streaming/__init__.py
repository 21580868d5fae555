"""Jobs that filter lines of text: one script runs in a pipe, locally, on Hadoop or on Spark."""

from warpscript_if.streaming.command import Script
from warpscript_if.streaming.streamer import AccumulatingReducer, Streamer

__all__ = ["AccumulatingReducer", "Script", "Streamer"]
