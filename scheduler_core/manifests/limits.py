"""How much input is too much. Kubernetes itself supports 5,000 nodes and 150,000 pods."""

# kubectl prints about 15 KB of JSON for a pod.
MAX_FILE_BYTES = 4 * 2**30

# The schemas in CustomResourceDefinitions, the deepest of real manifests, reach about 40 levels.
MAX_DEPTH = 200

# What the aliases of one YAML file may add to it, in bytes of JSON, beyond ten times its own size.
MAX_ALIAS_BYTES = 32 * 2**20

# The pods and claims that the workloads of one input may ask for: over three times the largest supported cluster.
MAX_PODS = 500_000
