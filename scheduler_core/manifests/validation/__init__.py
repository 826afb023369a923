"""What the API server would refuse, among the fields that scheduling depends on."""

from scheduler_core.manifests.validation.fields import FieldError
from scheduler_core.manifests.validation.objects import Validator

__all__ = ["FieldError", "Validator"]
