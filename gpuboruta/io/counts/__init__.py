"""Read counts: knowing them, measuring each library, and thinning all to one depth."""
