"""What admins and reviewers manage: keys, grants, policies, tenants and the audit log."""
