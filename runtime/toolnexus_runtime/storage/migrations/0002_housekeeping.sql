-- Clean-up finds old records by their deadline.
CREATE INDEX toolnexus_approvals_deadline ON toolnexus_approvals (deadline);
