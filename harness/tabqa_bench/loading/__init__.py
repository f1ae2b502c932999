"""Finding plugins, naming a model, and reading its options."""
