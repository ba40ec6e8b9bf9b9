"""The `_meta` keys of a tool result. Existing clients know the `agent-adapter/` ones by name."""

META = "agent-adapter/"
RESUME_KEYS = (META + "run_id", META + "call_id")
OWN_META = "toolnexus/"
RESULT_META = OWN_META + "metadata"
