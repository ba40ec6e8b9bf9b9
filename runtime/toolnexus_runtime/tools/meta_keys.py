"""The `_meta` keys of a tool result. Existing clients know the `agent-adapter/` ones by name."""

META = "agent-adapter/"
RESUME_KEYS = (META + "run_id", META + "call_id")
RESULT_META = "toolnexus/metadata"
