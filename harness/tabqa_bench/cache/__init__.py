"""What identifies work, and where it is kept. No other folder decides what goes into a key."""
