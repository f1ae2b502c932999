"""What plugins see. It imports nothing else of ours."""
