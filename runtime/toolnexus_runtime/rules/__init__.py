"""The CEL expressions of rules: reading them, checking them against a schema, and evaluating them."""
