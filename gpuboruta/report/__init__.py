"""The files that the command writes: a table of features, a record of the run and a web page."""
