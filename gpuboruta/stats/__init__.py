"""Statistical building blocks on either device, which know nothing of y or of a selection."""
