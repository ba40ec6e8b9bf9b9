-- The calls of a script that has paused. A write with no reply may or may not have been made.
CREATE TABLE toolnexus_script_calls (
    id TEXT PRIMARY KEY,
    script TEXT NOT NULL,
    number INTEGER NOT NULL,
    deadline DOUBLE PRECISION NOT NULL,
    request TEXT NOT NULL,
    reply TEXT
);
CREATE INDEX toolnexus_script_calls_script ON toolnexus_script_calls (script);
CREATE INDEX toolnexus_script_calls_deadline ON toolnexus_script_calls (deadline);

-- Who runs a script on from the approval `id`, and what came of that.
CREATE TABLE toolnexus_script_runs (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    deadline DOUBLE PRECISION NOT NULL,
    outcome TEXT
);
CREATE INDEX toolnexus_script_runs_deadline ON toolnexus_script_runs (deadline);
