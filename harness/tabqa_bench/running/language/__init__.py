"""Running a strategy on a back end, for many queries at once."""
