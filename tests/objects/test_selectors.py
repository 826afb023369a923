import pytest

from scheduler_core.objects.node import Taint
from scheduler_core.objects.placement import Toleration
from scheduler_core.objects.selectors import LabelSelector, Requirement, Selector


@pytest.mark.parametrize(
    ("operator", "values", "accepted"),
    [
        ("In", ("a", "7"), {"a", "7"}),
        ("NotIn", ("a",), {None, "", "7", "10", "-3"}),
        ("Exists", (), {"", "a", "7", "10", "-3"}),
        ("DoesNotExist", (), {None}),
        ("Gt", ("7",), {"10"}),
        ("Lt", ("10",), {"7", "-3"}),
        ("Gt", ("x",), set()),
        ("Gt", ("1", "2"), set()),
    ],
)
def test_operators(operator, values, accepted):
    requirement = Requirement("key", operator, values)
    assert {value for value in (None, "", "a", "7", "10", "-3") if requirement.accepts(value)} == accepted


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        (None, False),
        (LabelSelector(), True),
        (LabelSelector({"app": "web", "tier": "front"}), True),
        (LabelSelector({"app": "web", "tier": "back"}), False),
        (LabelSelector({"app": "web"}, (Requirement("tier", "DoesNotExist"),)), False),
    ],
)
def test_all_requirements_must_hold(selector, matches):
    assert Selector.of(selector).matches({"app": "web", "tier": "front"}) is matches


def test_the_order_of_labels_does_not_tell_selectors_apart():
    assert len({Selector.of_labels({"a": "1", "b": "2"}), Selector.of_labels({"b": "2", "a": "1"})}) == 1


@pytest.mark.parametrize(
    ("toleration", "tolerates"),
    [
        (Toleration(operator="Exists"), True),
        (Toleration("gpu", "Exists"), True),
        (Toleration("gpu", value="a100"), True),
        (Toleration("gpu"), False),
        (Toleration("spot", "Exists"), False),
        (Toleration("gpu", "Exists", effect="NoExecute"), False),
    ],
)
def test_tolerations(toleration, tolerates):
    assert toleration.tolerates(Taint("gpu", "NoSchedule", "a100")) is tolerates
