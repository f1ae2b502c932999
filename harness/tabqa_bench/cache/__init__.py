"""What identifies work, and where it is kept. No other folder makes a key."""
