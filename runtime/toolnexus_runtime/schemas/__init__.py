"""JSON Schema work: validation, repair, portable forms and fitting to a budget."""
