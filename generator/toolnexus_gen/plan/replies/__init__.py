"""Read what the document says of replies: how they page, and what they look like."""
