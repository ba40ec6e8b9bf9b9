-- Tokens for an API, encrypted. While `lease` lasts, one worker is renewing them.
CREATE TABLE toolnexus_logins (
    id TEXT PRIMARY KEY,
    revision TEXT NOT NULL,
    sealed TEXT NOT NULL,
    lease DOUBLE PRECISION NOT NULL,
    deadline DOUBLE PRECISION NOT NULL
);
CREATE INDEX toolnexus_logins_deadline ON toolnexus_logins (deadline);

-- Sign-ins that are under way. `owner` is the login that one will become.
CREATE TABLE toolnexus_login_steps (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    step TEXT NOT NULL,
    sealed TEXT NOT NULL,
    deadline DOUBLE PRECISION NOT NULL
);
CREATE INDEX toolnexus_login_steps_owner ON toolnexus_login_steps (owner);
CREATE INDEX toolnexus_login_steps_deadline ON toolnexus_login_steps (deadline);
