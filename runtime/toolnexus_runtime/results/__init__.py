"""What becomes of a result: how it is shown, cut and stored."""
