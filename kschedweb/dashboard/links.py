"""The addresses of pods and nodes. `static/js/shared/links.js` makes the same in the browser."""

from urllib.parse import quote

from kschedweb.runtime.models import Cluster


def pod_url(cluster: Cluster, pod: str) -> str:
    """`pod` is `namespace/name`."""
    namespace, _, name = pod.partition("/")
    return f"{cluster.get_absolute_url()}pods/{quote(namespace, safe='')}/{quote(name, safe='')}/"


def node_url(cluster: Cluster, node: str) -> str:
    return f"{cluster.get_absolute_url()}nodes/{quote(node, safe='')}/"
