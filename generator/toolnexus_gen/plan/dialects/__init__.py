"""Repairs for the ways in which frameworks write their documents. Start at `dialects.py`."""
