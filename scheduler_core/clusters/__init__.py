"""The clusters that the scheduler runs against."""
