-- One row for each call and budget. It counts until its deadline.
CREATE TABLE toolnexus_spending (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    amount DOUBLE PRECISION NOT NULL,
    deadline DOUBLE PRECISION NOT NULL
);
CREATE INDEX toolnexus_spending_account ON toolnexus_spending (account, deadline, amount);
CREATE INDEX toolnexus_spending_deadline ON toolnexus_spending (deadline);
