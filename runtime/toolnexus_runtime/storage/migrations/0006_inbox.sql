-- When its one run began.
ALTER TABLE toolnexus_approvals ADD COLUMN ran_at DOUBLE PRECISION;

-- What lists and searches read, since an approval's own row may take megabytes. It is derived from
-- that row, and is derived again when it is missing or has another `status`. `words` is compressed
-- from `size` bytes, and `changed_at` is the time of the last event that was written.
CREATE TABLE toolnexus_summaries (
    id TEXT PRIMARY KEY,
    status TEXT NOT NULL,
    deadline DOUBLE PRECISION NOT NULL,
    changed_at DOUBLE PRECISION NOT NULL,
    outcome TEXT,
    progress TEXT NOT NULL,
    facts TEXT NOT NULL,
    size BIGINT NOT NULL,
    words BYTEA NOT NULL
);
CREATE INDEX toolnexus_summaries_deadline ON toolnexus_summaries (deadline);

-- One row for each approval and address. `address` is a digest, since an address can hold a secret.
-- It waits until `sent_at` is set, or until its deadline, which is the approval's expiry.
CREATE TABLE toolnexus_notices (
    id TEXT PRIMARY KEY,
    approval TEXT NOT NULL,
    address TEXT NOT NULL,
    label TEXT NOT NULL,
    caller TEXT NOT NULL,
    tool TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    deadline DOUBLE PRECISION NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    sent_at DOUBLE PRECISION,
    error TEXT
);
CREATE INDEX toolnexus_notices_waiting ON toolnexus_notices (address, deadline) WHERE sent_at IS NULL;
CREATE INDEX toolnexus_notices_recent ON toolnexus_notices (address, created_at);
CREATE INDEX toolnexus_notices_approval ON toolnexus_notices (approval);
CREATE INDEX toolnexus_notices_deadline ON toolnexus_notices (deadline);

-- Whose turn it is to send to the address `id`. Nobody else's comes before `deadline`. `omitted`
-- counts the notices for which its queue had no room.
CREATE TABLE toolnexus_addresses (
    id TEXT PRIMARY KEY,
    owner TEXT,
    deadline DOUBLE PRECISION NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    omitted BIGINT NOT NULL DEFAULT 0
);
