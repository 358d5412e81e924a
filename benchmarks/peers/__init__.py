"""The same tables from other packages, each written the fast way that its users would know."""
