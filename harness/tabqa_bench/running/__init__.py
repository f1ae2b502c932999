"""Planning jobs, training models and asking them, here or on workers."""
