"""What was read, before any cluster is asked."""

from collections import Counter
from collections.abc import Iterable
from typing import cast

import msgspec

from scheduler_core.manifests.updates import with_cluster_state
from scheduler_core.manifests.wording import counted
from scheduler_core.objects.kinds import AnyObject, decode_object
from scheduler_core.objects.sharing import SharedParts


class Bundle(msgspec.Struct):
    """Valid objects that have not been admitted yet. `sources` names the file of each."""

    objects: list[AnyObject] = []
    sources: list[str] = []
    ignored: dict[str, int] = {}
    warnings: list[str] = []

    def summary(self) -> str:
        """What was read and what was ignored."""
        read = counted(Counter(type(obj).__name__ for obj in self.objects), most=8) or "nothing that scheduling uses"
        return f"Read {read}." + (f" Ignored {counted(self.ignored, most=12)}." if self.ignored else "")


class _Encoded(msgspec.Struct):
    objects: list[msgspec.Raw]
    sources: list[str]
    ignored: dict[str, int]
    warnings: list[str]


def decode_bundle(encoded: bytes | memoryview) -> Bundle:
    """Undoes `msgspec.json.encode`. Unlike `msgspec.json.decode`, it has the objects share their parts again."""
    outline, shared = msgspec.json.decode(encoded, type=_Encoded), SharedParts()
    objects = [cast("AnyObject", shared.of(decode_object(bytes(raw)))) for raw in outline.objects]
    return Bundle(objects, outline.sources, outline.ignored, outline.warnings)


def merge_bundles(bundles: Iterable[Bundle]) -> Bundle:
    """Of two namesakes the later wins, in the place of the earlier; but a manifest always wins over a dump."""
    merged = Bundle()
    places: dict[tuple[type, str, str], int] = {}
    ignored: Counter[str] = Counter()
    for bundle in bundles:
        ignored.update(bundle.ignored)
        merged.warnings += bundle.warnings
        for obj, source in zip(bundle.objects, bundle.sources, strict=True):
            place = places.setdefault((type(obj), obj.metadata.namespace, obj.metadata.name), len(merged.objects))
            if place == len(merged.objects):
                merged.objects.append(obj)
                merged.sources.append(source)
                continue
            earlier = merged.objects[place]
            if obj.metadata.uid and not earlier.metadata.uid:
                merged.objects[place] = with_cluster_state(earlier, obj)
                continue
            if not earlier.metadata.uid and obj != earlier:
                merged.warnings.append(f"{source}: {obj.key} replaces the one in {merged.sources[place]}")
            over_a_dump = earlier.metadata.uid and not obj.metadata.uid
            merged.objects[place] = with_cluster_state(obj, earlier) if over_a_dump else obj
            merged.sources[place] = source
    merged.ignored = dict(sorted(ignored.items()))
    merged.warnings = list(dict.fromkeys(merged.warnings))
    return merged
