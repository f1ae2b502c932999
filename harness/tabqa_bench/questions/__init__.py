"""From a suite to test questions and training examples."""
