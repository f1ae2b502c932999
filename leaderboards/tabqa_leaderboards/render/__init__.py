"""That data as text for a terminal, Markdown, LaTeX, CSV, JSON and HTML."""
