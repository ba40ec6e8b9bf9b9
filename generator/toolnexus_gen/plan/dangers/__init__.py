"""Tell what a write does from its words and arguments: it deletes, is risky, or only searches."""
