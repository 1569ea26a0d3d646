"""Results as text, Markdown, CSV and JSON."""
