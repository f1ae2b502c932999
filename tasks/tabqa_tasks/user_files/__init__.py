"""Readers for users' own tables and questions. They refuse whatever is ambiguous."""
