"""Forgetting: the oldest history of a capped cluster, or all of a cluster that is reset."""

from django.db.models import Exists, OuterRef

from kschedweb.history.models import Decision, Frame, NodeList, ObjectVersion, Snapshot, Transition, Victim, WaitingPod

# Rows of one table in one transaction: a few milliseconds, so that a tick is not held up.
BATCH = 500


def prune(cluster_id: int, keep: int) -> bool:
    """Deletes a batch of what is older than the newest `keep` decisions. Returns whether more may be left."""
    decisions = Decision.objects.filter(cluster=cluster_id)
    oldest_kept = decisions.order_by("-pk").values_list("pk", "seq", "revision")[keep - 1 : keep].first()
    if oldest_kept is None:
        return False
    kept_id, kept_seq, kept_revision = oldest_kept

    old_decisions = list(decisions.filter(pk__lt=kept_id).order_by("pk").values_list("pk", flat=True)[:BATCH])
    Victim.objects.filter(decision__in=old_decisions).delete()
    Decision.objects.filter(pk__in=old_decisions).delete()
    in_use = Exists(Decision.objects.filter(node_list=OuterRef("pk")))
    NodeList.objects.filter(~in_use, cluster=cluster_id).delete()

    # No index has `seq`, but it rises with the id: the old rows are at the head.
    head = Transition.objects.filter(cluster=cluster_id).order_by("pk").values_list("pk", "seq")[:BATCH]
    old_transitions = [row_id for row_id, seq in head if seq < kept_seq]
    Transition.objects.filter(pk__in=old_transitions).delete()

    # A decision that is kept still finds every object as it saw it.
    ended = ObjectVersion.objects.filter(cluster=cluster_id, until__lte=kept_revision)
    old_versions = list(ended.values_list("pk", flat=True)[:BATCH])
    ObjectVersion.objects.filter(pk__in=old_versions).delete()

    return BATCH in (len(old_decisions), len(old_transitions), len(old_versions))


def erase(cluster_id: int) -> None:
    for model in (Victim, Decision, NodeList, Transition, ObjectVersion, WaitingPod, Frame, Snapshot):
        model.objects.filter(cluster=cluster_id).delete()
