"""Python scripts that make many calls in a sandbox, and pause for approval."""
