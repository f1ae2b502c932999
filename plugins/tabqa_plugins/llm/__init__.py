"""Language models: `hf:` and `openai:`, with the prompt and the answer extractor that they share."""
