"""What the pages say of a real cluster."""
