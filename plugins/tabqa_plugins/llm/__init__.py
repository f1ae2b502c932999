"""Language models: `hf:` and `openai:`, with the prompt and the extractor that they share."""
