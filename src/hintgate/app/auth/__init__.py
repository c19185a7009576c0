"""Who a caller is, by key, OIDC token or console session, and what they may do."""
