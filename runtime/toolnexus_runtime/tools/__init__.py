"""What a tool is, what it receives and what it returns."""
