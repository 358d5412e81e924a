"""The model families. Each hands inference the same record, defined in `estimates`."""
