"""Reports for people and scripts: HTML, Markdown, text and JSON."""
