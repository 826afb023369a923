"""What a decision means, in plain words."""

from scheduler_core.diagnosis.plain_words import headline, plain_reason, why_pending

__all__ = ["headline", "plain_reason", "why_pending"]
