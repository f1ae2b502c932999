"""BioTabQA's tables, figures and findings."""
