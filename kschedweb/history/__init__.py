"""What a cluster did and what it holds, as the database keeps it."""
