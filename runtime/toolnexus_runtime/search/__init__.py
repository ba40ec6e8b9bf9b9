"""Find the tools for a request: by its words, and with a local model by its meaning too."""
