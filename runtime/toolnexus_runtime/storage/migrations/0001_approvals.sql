CREATE TABLE toolnexus_approvals (
    id TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    deadline DOUBLE PRECISION NOT NULL,
    parked TEXT NOT NULL,
    decision TEXT,
    result TEXT
);
CREATE INDEX toolnexus_approvals_caller ON toolnexus_approvals (caller, status, deadline);
CREATE INDEX toolnexus_approvals_created ON toolnexus_approvals (created_at);

CREATE TABLE toolnexus_keys (
    id TEXT PRIMARY KEY,
    request TEXT NOT NULL,
    deadline DOUBLE PRECISION NOT NULL,
    outcome TEXT
);
CREATE INDEX toolnexus_keys_deadline ON toolnexus_keys (deadline);
