"""What each of kube-scheduler's reasons means, and what to do about it, going by the words alone."""

import re

_ALLOCATED = "`kubectl describe nodes` shows what is requested, under Allocated resources"
_WAITING_CLASS = "a StorageClass with volumeBindingMode: WaitForFirstConsumer"
_TOLERATE = "If the pod belongs there, give it a toleration; otherwise look at the other nodes' reasons."

# The first pattern that is found wins. `{0}` stands for its first group.
_KNOWN = [
    (
        r"^no nodes available",
        "No node has registered with the API server.",
        "Check `kubectl get nodes`, and the node pool.",
    ),
    (
        r"^Insufficient (cpu|memory|ephemeral-storage)",
        "Too little {0} is left unrequested. Requests count, not use, so a node may look idle.",
        f"Lower the pod's {{0}} request or those of others, or add a node. {_ALLOCATED}.",
    ),
    (
        r"^Too many pods|^Insufficient pods",
        "The node runs as many pods as it may.",
        "Raise the kubelet's maxPods, which the network plugin's addresses may bound, or add a node.",
    ),
    (
        r"^Insufficient (\S+)",
        "The node has no {0} free, or none at all.",
        f"Check the name, and that the node offers it: a device needs its plugin running. {_ALLOCATED}.",
    ),
    (
        r"taint \{node\.kubernetes\.io/unschedulable|were unschedulable",
        "The node is cordoned.",
        "If its maintenance is over, `kubectl uncordon` it.",
    ),
    (
        r"taint \{(?:node\.kubernetes\.io|node\.cloudprovider\.kubernetes\.io)/([^:}]+)",
        "Kubernetes has marked the node as {0}.",
        "Mend the node rather than tolerate this: `kubectl describe node` shows its conditions.",
    ),
    (
        r"taint \{node-role\.kubernetes\.io/(?:control-plane|master)",
        "The node belongs to the control plane, and takes no ordinary pods.",
        "That is as it should be, so look at the other reasons. In a cluster of one node, remove the taint.",
    ),
    (r"taint \{([^}]*?):? ?\}", "The node has the taint `{0}`, which the pod does not tolerate.", _TOLERATE),
    (
        r"taint",
        "The node has a taint that the pod does not tolerate.",
        f"`kubectl describe node` shows it. {_TOLERATE}",
    ),
    (
        r"scheduler-enforced node affinity",
        "The scheduler's profile keeps all its pods off the node.",
        "See addedAffinity in the scheduler's configuration, or give the pod another schedulerName.",
    ),
    (
        r"volume node affinity conflict|PersistentVolume's node affinity|no available volume zone",
        "The pod's volume lies in another zone, or on another node.",
        f"Make room where the volume is. For new volumes, use {_WAITING_CLASS}.",
    ),
    (
        r"node affinity|node selector|pod affinity terms conflict",
        "The node lacks the labels that the pod's nodeSelector or node affinity asks for.",
        "Compare them with `kubectl get nodes --show-labels`; case and spelling must match.",
    ),
    (
        r"didn't satisfy plugin|filtered out by the prefilter|requested (?:node name|hostname)",
        "The pod is tied to another node, as a DaemonSet's pod is.",
        "That is no fault. The other reason is the one that holds on its own node.",
    ),
    (
        r"free ports",
        "Another pod has the host port that this one asks for.",
        "Choose another hostPort, or use a Service.",
    ),
    (
        r"existing pods anti-affinity",
        "A pod that runs there, or in that zone, has an anti-affinity rule against this one.",
        "For an old replica in a rollout, set maxUnavailable to 1 or more. Otherwise relax its rule, or add a node.",
    ),
    (
        r"pod affinity/anti-affinity|pod anti-affinity",
        "The pod must keep away from certain pods, and one runs there or in that zone.",
        "With more replicas than nodes or zones, make the rule preferred or use a spread constraint; or add a node.",
    ),
    (
        r"pod affinity",
        "The pod must be near certain pods, and none runs there or in that zone.",
        "Check that they run, and that the rule's labels and namespaces match them; or make the rule preferred.",
    ),
    (
        r"missing required label",
        "The node lacks the label that the pod spreads by.",
        "Check the constraint's topologyKey against the nodes' labels.",
    ),
    (
        r"topology spread",
        "There the pod would make its spread more uneven than maxSkew allows.",
        "Make room in the emptiest zone or node, set nodeTaintsPolicy: Honor, or use ScheduleAnyway.",
    ),
    (
        r"unbound (?:immediate )?PersistentVolumeClaims",
        "One of its claims has no volume yet, and that claim's class does not wait for the pod.",
        f"`kubectl describe pvc` says why: often no such class, or no provisioner. Or use {_WAITING_CLASS}.",
    ),
    (
        r'persistentvolumeclaim "([^"]+)" is being deleted',
        "Its claim {0} is being deleted.",
        "Let the deletion end, and create the claim again.",
    ),
    (
        r'waiting for ephemeral volume controller to create the persistentvolumeclaim "([^"]+)"',
        "Its ephemeral claim {0} has not been made yet.",
        "That should take a moment. If it lasts, see the pod's events for a quota or a refusal.",
    ),
    (
        r"non-existent (?:pv|persistentvolume)|persistentvolume \".*not found",
        "A claim of the pod is bound to a volume that is gone.",
        "Restore the PersistentVolume, or make the claim again.",
    ),
    (
        r'persistentvolumeclaim "([^"]+)"',
        "Its claim {0} does not exist.",
        "Create it in the pod's namespace, or correct the name.",
    ),
    (
        r"ReadWriteOncePod",
        "Another pod has a claim of this one, which only one pod may use.",
        "Give the pod its own claim; for a Deployment of one replica, use the Recreate strategy.",
    ),
    (
        r"available persistent volumes to bind",
        "No free volume there suits the pod's claim, and its class cannot make one there.",
        "Compare the claim's size, access mode and class with `kubectl get pv`, and see the class's allowedTopologies.",
    ),
    (
        r"enough free storage",
        "The storage driver has too little space there.",
        "Ask for a smaller claim, or add storage.",
    ),
    (
        r"max volume count",
        "The node has as many volumes attached as it may.",
        "Add a node, or use a larger type of node.",
    ),
    (
        r"no available disk",
        "Another pod there has the same disk mounted.",
        "Mount it read-only in both, or use two disks.",
    ),
    (
        r"cannot allocate all claims|resourceclaim",
        "The devices that the pod claims cannot be had there.",
        "See `kubectl get resourceclaims,resourceslices`.",
    ),
]
_UNKNOWN = ("This is none of kube-scheduler's own reasons.", "It comes from a plugin or an extender; see its manual.")
_PREEMPTION = {
    "No preemption victims": "no pod has a lower priority than this one",
    "not helpful": "evicting pods would not remove the obstacle",
    "preemptionPolicy=Never": "preemption is not tried, since the pod's preemptionPolicy is Never",
    "terminating pod": "it has preempted already, and waits for its victims to leave",
}


def advice_on(reason: str) -> tuple[str, str]:
    """The meaning, and what to do."""
    for pattern, meaning, advice in _KNOWN:
        if found := re.search(pattern, reason):
            return meaning.format(*found.groups()), advice.format(*found.groups())
    return _UNKNOWN


def preemption_words(reason: str) -> str:
    otherwise = f"it would not fit even with every pod of lower priority gone ({reason})"
    return next((words for sign, words in _PREEMPTION.items() if sign in reason), otherwise)
