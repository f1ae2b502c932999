"""The suites on our own tables of diagnoses, their data and its builder."""
