"""Metrics and traces. Both only listen to the gateway's events, and are loaded only when on."""
