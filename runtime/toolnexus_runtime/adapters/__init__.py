"""Tools to and from other frameworks."""
