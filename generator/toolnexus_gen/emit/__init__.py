"""From a plan to files: render them, compare them with the last run, and write them."""
