"""Pieces of a pod's or a node's spec that many tests need."""

from tests.support.builders import HOSTNAME, ZONE, manifest

TAINT = [{"key": "dedicated", "value": "ml", "effect": "NoSchedule"}]
WEB = {"app": "web"}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
APART = {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": WEB}}]}}
SPREAD = [
    {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": WEB}}
]
PORT = [{"containerPort": 80, "hostPort": 80}]


def storage_class(name, mode):
    return manifest("storage.k8s.io/v1", "StorageClass", name, provisioner="csi.example.com", volumeBindingMode=mode)


def claim(name, its_class):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
        "storageClassName": its_class,
    }
    return manifest("v1", "PersistentVolumeClaim", name, spec=spec)
