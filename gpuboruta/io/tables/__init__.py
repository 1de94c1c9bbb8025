"""What every format becomes: a table of named columns, in memory or streamed from disk."""
