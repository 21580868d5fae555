"""Records as tables: Arrow, data frames and arrays, in and out."""
