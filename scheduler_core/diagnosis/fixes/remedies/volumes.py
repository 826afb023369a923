"""A claim or a class that is missing, a class that waits for the pod, or a claim of the pod's own."""

from collections.abc import Iterator
from functools import partial
from itertools import count

from msgspec.structs import replace

from scheduler_core.diagnosis.fixes.edits import Edit, with_edit
from scheduler_core.diagnosis.fixes.lab import Lab
from scheduler_core.diagnosis.fixes.remedies import classes
from scheduler_core.diagnosis.fixes.remedies.obstacle import Obstacle
from scheduler_core.diagnosis.fixes.remedies.selectors import lookalike
from scheduler_core.objects.meta import ObjectMeta
from scheduler_core.objects.pod import PodSpec
from scheduler_core.objects.storage import ClaimSpec, PersistentVolumeClaim, Resources, StorageClass, Volume

_BETA_CLASS = "volume.beta.kubernetes.io/storage-class"
_FOR_THE_BINDER = ("pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/")
_SOME_CLAIM = ClaimSpec(("ReadWriteOnce",), Resources({"storage": "1Gi"}))


def reclaim(obstacle: Obstacle) -> Iterator[Edit]:
    """For the volume that is to blame, the mildest edit of each kind that makes its objection go."""
    lab, plugin = obstacle.lab, obstacle.objection.plugin
    volumes = [volume for volume in lab.pod.spec.volumes if volume.persistent_volume_claim or volume.ephemeral]
    for volume in obstacle.to_blame(volumes, _only):
        kinds = set()
        for edit in _options(lab, volume):
            edits = with_edit(obstacle.edits, edit)
            if edit.kind in kinds or edit in obstacle.edits:
                continue
            alone = lab.verdict((*edits, Edit("probe", "probe", repr(volume), spec=partial(_only, volume))))
            barring = {objection.plugin for objection in alone.against(obstacle.node_name)}
            if not alone.refused and (obstacle.verdict.refused or not barring & {plugin, "VolumeBinding"}):
                kinds.add(edit.kind)
                yield edit


def _options(lab: Lab, volume: Volume) -> Iterator[Edit]:
    source, namespace = volume.persistent_volume_claim, lab.pod.metadata.namespace
    name = source.claim_name if source else f"{lab.pod.metadata.name}-{volume.name}"
    claim, subject = lab.original(PersistentVolumeClaim, name, namespace), f"claim {name}"
    if claim is None:
        if source:
            yield from _for_missing(lab, subject, name)
    elif claim.spec.volume_name or claim.metadata.deletion_timestamp:
        if source:
            yield from _of_its_own(lab, subject, claim)
    else:
        yield from classes.mended(lab, _class_of(claim))
        if source:
            yield from _in_another_class(lab, subject, claim)


def _for_missing(lab: Lab, subject: str, name: str) -> Iterator[Edit]:
    namespace = lab.pod.metadata.namespace
    known = [
        each.metadata.name for each in lab.originals(PersistentVolumeClaim) if each.metadata.namespace == namespace
    ]
    if meant := lookalike(name, known):
        summary = f"correct the claim name {name}: did you mean `{meant}`?"
        yield Edit("correction", subject, summary, f"uses the data of {meant}", 1, partial(_renamed, name, meant))
    for chosen in classes.waiting(lab):
        claim = PersistentVolumeClaim(ObjectMeta(name, namespace=namespace), _in(chosen.storage_class, _SOME_CLAIM))
        summary = f"create the claim {name} in {chosen.words}"
        cost = f"starts with an empty volume of 1Gi, so set the size that it needs{chosen.cost}"
        yield Edit("missing-claim", subject, summary, cost, 2 + chosen.weight, added=(*chosen.added, claim))


def _in_another_class(lab: Lab, subject: str, claim: PersistentVolumeClaim) -> Iterator[Edit]:
    def moved(storage_class: StorageClass, old: PersistentVolumeClaim) -> PersistentVolumeClaim:
        kept = {key: value for key, value in old.metadata.annotations.items() if not key.startswith(_FOR_THE_BINDER)}
        return replace(old, metadata=replace(old.metadata, annotations=kept), spec=_in(storage_class, old.spec))

    for chosen in classes.waiting(lab, like=_class_of(claim)):
        if chosen.storage_class.metadata.name != _class_of(claim):
            summary = f"make the claim {claim.metadata.name} again in {chosen.words}"
            cost = f"gets that class's kind of storage; the claim is not bound, so no data is lost{chosen.cost}"
            altered = ((claim, partial(moved, chosen.storage_class)),)
            yield Edit("claim-class", subject, summary, cost, 2.5 + chosen.weight, added=chosen.added, altered=altered)


def _of_its_own(lab: Lab, subject: str, claim: PersistentVolumeClaim) -> Iterator[Edit]:
    old, namespace = claim.metadata.name, claim.metadata.namespace
    stem = f"{lab.pod.workload.partition('/')[2][:100]}-{old[:100]}".replace(".", "-")
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    name = next(name for name in names if lab.original(PersistentVolumeClaim, name, namespace) is None)
    for chosen in classes.waiting(lab, like=_class_of(claim)):
        spec = _in(chosen.storage_class, replace(claim.spec, volume_name="", selector=None))
        added = (*chosen.added, PersistentVolumeClaim(ObjectMeta(name, namespace=namespace), spec))
        summary = f"give it a claim of its own in place of {old}, in {chosen.words}"
        cost = f"starts with an empty volume; the data stays in {old}{chosen.cost}"
        yield Edit("own-claim", subject, summary, cost, 8 + chosen.weight, partial(_renamed, old, name), added=added)


def _class_of(claim: PersistentVolumeClaim) -> str:
    return claim.metadata.annotations.get(_BETA_CLASS, claim.spec.storage_class_name or "")


def _in(storage_class: StorageClass, spec: ClaimSpec) -> ClaimSpec:
    return replace(spec, storage_class_name=storage_class.metadata.name)


def _renamed(old: str, new: str, spec: PodSpec) -> PodSpec:
    def renamed(volume: Volume) -> Volume:
        source = volume.persistent_volume_claim
        if source is None or source.claim_name != old:
            return volume
        return replace(volume, persistent_volume_claim=replace(source, claim_name=new))

    return replace(spec, volumes=tuple(map(renamed, spec.volumes)))


def _only(volume: Volume, spec: PodSpec) -> PodSpec:
    return replace(spec, volumes=tuple(each for each in spec.volumes if each.name == volume.name))
