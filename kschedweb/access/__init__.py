"""Who may come in: sessions, the login link and the bearer token."""
