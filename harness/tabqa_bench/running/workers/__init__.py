"""Sharing a grid's work on Dask.

Workers only fill the caller's cache. The caller then scores and stores as it always does, so the
records do not depend on who computed them, and a run can move between one process and many.
"""
