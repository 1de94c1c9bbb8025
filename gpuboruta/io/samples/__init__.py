"""Which rows are which samples: IDs, joins to sheets, and matrices that must be turned."""
