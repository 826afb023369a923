"""A cluster's state and past. Rows name pods and nodes as text, so that they outlive them.

Every index starts with the cluster. Foreign keys do not cascade, since Django would load each row to delete it:
`retention.erase` clears a cluster instead.
"""

from django.db import models

from kschedweb.runtime.models import Cluster


class ClusterRow(models.Model):
    cluster = models.ForeignKey(Cluster, on_delete=models.DO_NOTHING, db_index=False, related_name="+")

    class Meta:
        abstract = True


class NodeList(ClusterRow):
    """The node names that the arrays in a decision's record stand for. Many decisions share one."""

    digest = models.CharField(max_length=64)
    names = models.BinaryField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["cluster", "digest"], name="node_list_once"),)

    def __str__(self) -> str:
        return self.digest[:12]


class Decision(ClusterRow):
    """One attempt to schedule a pod. The columns are for lists and searches; `record` is the whole of it."""

    seq = models.BigIntegerField("frame")
    time = models.DateTimeField()
    revision = models.BigIntegerField(help_text="The revision of the cluster's objects that the cycle saw.")
    pod = models.TextField()
    outcome = models.CharField(max_length=16)
    node = models.TextField(blank=True)
    nominated_node = models.TextField(blank=True)
    message = models.TextField(blank=True)
    profile = models.TextField(blank=True)
    attempt = models.IntegerField()
    seconds = models.FloatField()
    node_list = models.ForeignKey(NodeList, on_delete=models.DO_NOTHING, related_name="+")
    record = models.BinaryField()

    class Meta:
        indexes = (
            models.Index(fields=["cluster", "id"], name="decision_latest"),
            models.Index(fields=["cluster", "pod", "id"], name="decision_by_pod"),
            models.Index(fields=["cluster", "node", "id"], name="decision_by_node"),
            models.Index(fields=["cluster", "outcome", "id"], name="decision_by_outcome"),
        )

    def __str__(self) -> str:
        return f"{self.pod}: {self.outcome}"

    def get_absolute_url(self) -> str:
        return f"{self.cluster.get_absolute_url()}decisions/{self.pk}/"


class Victim(ClusterRow):
    decision = models.ForeignKey(Decision, on_delete=models.DO_NOTHING, related_name="victims")
    pod = models.TextField()
    node = models.TextField()

    class Meta:
        indexes = (
            models.Index(fields=["cluster", "pod", "id"], name="victim_by_pod"),
            models.Index(fields=["cluster", "node", "id"], name="victim_by_node"),
        )

    def __str__(self) -> str:
        return f"{self.pod} on {self.node}"


class Transition(ClusterRow):
    """A pod's move between lanes. An empty lane is the outside of the cluster."""

    seq = models.BigIntegerField("frame")
    time = models.DateTimeField()
    clock = models.FloatField(help_text="The simulated time, in seconds since 1970.")
    pod = models.TextField()
    source = models.CharField("from", max_length=16, blank=True)
    target = models.CharField("to", max_length=16, blank=True)
    cause = models.TextField()
    node = models.TextField(blank=True)

    class Meta:
        indexes = (
            models.Index(fields=["cluster", "id"], name="transition_latest"),
            models.Index(fields=["cluster", "pod", "id"], name="transition_by_pod"),
        )

    def __str__(self) -> str:
        return f"{self.pod}: {self.source or 'outside'} to {self.target or 'outside'}"


class ObjectVersion(ClusterRow):
    """An object as it stood at each revision r with `since <= r < until`. The rows with no `until` are the cluster."""

    kind = models.CharField(max_length=64)
    namespace = models.TextField(blank=True)
    name = models.TextField()
    node = models.TextField(blank=True, help_text="For a pod, the node that it is bound to.")
    ordinal = models.BigIntegerField(help_text="Its place in the order of creation, on which node order depends.")
    since = models.BigIntegerField()
    until = models.BigIntegerField(null=True, blank=True)
    body = models.BinaryField()

    class Meta:
        indexes = (
            models.Index(fields=["cluster", "until"], name="version_by_end"),
            models.Index(fields=["cluster", "kind", "namespace", "name", "id"], name="version_by_key"),
            models.Index(fields=["cluster", "node", "until"], name="version_by_node"),
        )

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class WaitingPod(ClusterRow):
    """A pod's place in the queue, kept for a restart."""

    pod = models.TextField()
    entry = models.BinaryField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["cluster", "pod"], name="waiting_once"),)

    def __str__(self) -> str:
        return self.pod


class Frame(ClusterRow):
    """One commit, as the JSON that browsers get."""

    seq = models.BigIntegerField()
    body = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["cluster", "seq"], name="frame_once"),)

    def __str__(self) -> str:
        return f"frame {self.seq}"


class Snapshot(ClusterRow):
    """The Live screen at a recent frame."""

    seq = models.BigIntegerField()
    body = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["cluster"], name="snapshot_once"),)

    def __str__(self) -> str:
        return f"snapshot at frame {self.seq}"
