"""Puts a record into words and numbers. The verdicts and scores are the record's, and no plugin runs again."""

from scheduler_core.diagnosis.narration.scene import Scene, Tenants
from scheduler_core.diagnosis.narration.steps import Step, plugins_in, step_named, steps_of
from scheduler_core.diagnosis.narration.story import Story, tell

__all__ = ["Scene", "Step", "Story", "Tenants", "plugins_in", "step_named", "steps_of", "tell"]
