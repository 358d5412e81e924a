"""The public verbs. They check options and pass them on; the statistics live below."""
