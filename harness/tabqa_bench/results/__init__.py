"""Scoring, run folders, and the formats that they are stored in."""
