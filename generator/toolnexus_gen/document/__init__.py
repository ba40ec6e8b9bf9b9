"""From files to an `Api`: read, overlay, resolve references, validate and normalise."""
