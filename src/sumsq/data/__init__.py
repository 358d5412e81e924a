"""Data in any form, as batches of numbers and labels."""
