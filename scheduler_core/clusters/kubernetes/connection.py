"""How to reach an API server."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scheduler_core.clusters.kubernetes.api import Api


@dataclass(frozen=True, kw_only=True)
class Connection:
    """Give one of `kubeconfig`, `contents` and `in_cluster`. No default is ever picked up."""

    kubeconfig: str = ""  # A path, or several joined as in $KUBECONFIG.
    # A kubeconfig that somebody sent. It may name no program and no file, which would be those of this machine.
    contents: str = field(default="", repr=False)
    context: str = ""
    in_cluster: bool = False

    def open(self) -> "Api":
        """Reads the credentials, and sends nothing yet. An InputError says what is wrong, and quotes no credential."""
        from scheduler_core.clusters.kubernetes.api import Api  # With the client, which takes most of a second.

        return Api(self)
