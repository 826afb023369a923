"""From files to the objects of a cluster, in two steps that change nothing.

Reading gives a `Bundle`: typed, pruned and validated objects, which are safe to store. Planning holds a bundle
against a cluster and gives a `Plan`: what the API server and the controllers would make of it.
"""

from scheduler_core.manifests.bundle import Bundle, decode_bundle, merge_bundles
from scheduler_core.manifests.deletion import plan_deletion
from scheduler_core.manifests.documents import read_documents
from scheduler_core.manifests.draft import Plan
from scheduler_core.manifests.files import read_paths
from scheduler_core.manifests.nodes import make_nodes
from scheduler_core.manifests.planning import plan
from scheduler_core.manifests.reader import read_bytes, read_objects

__all__ = [
    "Bundle",
    "Plan",
    "decode_bundle",
    "make_nodes",
    "merge_bundles",
    "plan",
    "plan_deletion",
    "read_bytes",
    "read_documents",
    "read_objects",
    "read_paths",
]
