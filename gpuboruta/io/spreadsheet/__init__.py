"""From a text file or a workbook to a table: its cells, its header and its rows of data."""
