"""The one path of every call: admit, route, validate, policy, execute."""
