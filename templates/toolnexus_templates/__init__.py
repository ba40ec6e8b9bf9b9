"""The Jinja2 templates of a generated package. Every value arrives already escaped."""
