"""The What if screen: forks, questions that run as jobs, and the gallery of scenarios."""
