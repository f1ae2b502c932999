"""Language models: the back ends `hf:` and `openai:`, and the strategies that run on any."""
