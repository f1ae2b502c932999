"""BioTabQA's tables, figures and findings, and the scores published for other data sets."""
