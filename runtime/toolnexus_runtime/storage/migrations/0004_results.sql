-- Results that were cut, in zlib's format. `upto` is how many bytes their caller had stored with this one.
CREATE TABLE toolnexus_results (
    id TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    upto BIGINT NOT NULL,
    size BIGINT NOT NULL,
    deadline DOUBLE PRECISION NOT NULL,
    body BYTEA NOT NULL
);
CREATE INDEX toolnexus_results_caller ON toolnexus_results (caller, upto, size);
CREATE INDEX toolnexus_results_deadline ON toolnexus_results (deadline);
