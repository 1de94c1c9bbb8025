"""The searches of a plan. Each tests columns, or columns that it makes, beside their shadows."""
