"""Models that pick a row of a diagnosis table."""
