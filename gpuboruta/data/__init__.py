"""Any container to binned codes, and any outcome to a target."""
