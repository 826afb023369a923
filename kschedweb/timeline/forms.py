"""A search, as it stands in a URL."""

from dataclasses import fields

from django import forms

from kschedweb.history.search import Search
from scheduler_core.records import Outcome


class SearchForm(forms.Form):
    pod = forms.CharField(required=False)
    namespace = forms.CharField(required=False)
    workload = forms.CharField(required=False)
    node = forms.CharField(required=False)
    outcome = forms.ChoiceField(required=False, choices=[(outcome.value, outcome.value) for outcome in Outcome])
    plugin = forms.CharField(required=False)
    since = forms.DateTimeField(required=False)
    until = forms.DateTimeField(required=False)
    before = forms.IntegerField(required=False, min_value=0, max_value=2**63 - 1)

    def clean(self) -> None:
        for side in ("since", "until"):
            if (time := self.cleaned_data.get(side)) and not 1971 <= time.year <= 2999:
                self.add_error(side, "Enter a time between 1971 and 2999.")
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("until", "The period ends before it begins.")

    @property
    def search(self) -> Search:
        return Search(**{field.name: self.cleaned_data[field.name] for field in fields(Search)})

    @property
    def problem(self) -> str:
        return " ".join(f"{name}: {errors[0]}" for name, errors in self.errors.items())
