"""From an `Api` to declarations: names, arguments, schemas, credentials and effects."""
