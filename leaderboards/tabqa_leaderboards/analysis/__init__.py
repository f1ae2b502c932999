"""Runs in, plain data out. Nothing here prints."""
