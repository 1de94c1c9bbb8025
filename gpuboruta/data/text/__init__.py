"""The one place where text becomes numbers, dates or categories, for files and frames alike."""
