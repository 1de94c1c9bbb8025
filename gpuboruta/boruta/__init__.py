"""The Boruta method, as functions on arrays."""
