"""Every question as a linear hypothesis, and the tables that answer it."""
