"""The one pass over the rows, and the small mergeable summary that it leaves."""
