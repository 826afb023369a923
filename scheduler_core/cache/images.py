"""Which nodes hold which container images."""

from typing import NamedTuple

from scheduler_core.objects.node import Node


class ImageState(NamedTuple):
    size: int  # As the first node to hold the image reported it.
    nodes: set[str]


class ImageStates(dict[str, ImageState]):
    def add(self, node: Node) -> None:
        for image in node.status.images:
            for name in image.names:
                if name not in self:
                    self[name] = ImageState(image.size_bytes, set())
                self[name].nodes.add(node.metadata.name)

    def remove(self, node: Node) -> None:
        for name in {name for image in node.status.images for name in image.names}:
            self[name].nodes.discard(node.metadata.name)
            if not self[name].nodes:
                del self[name]
