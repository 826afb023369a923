# Three nodes in two zones, and a shop on them. reviews has a slip in its node selector.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-a1
      labels: {kubernetes.io/hostname: node-a1, topology.kubernetes.io/zone: zone-a, disk: ssd}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-a2
      labels: {kubernetes.io/hostname: node-a2, topology.kubernetes.io/zone: zone-a, disk: plain}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-b1
      labels: {kubernetes.io/hostname: node-b1, topology.kubernetes.io/zone: zone-b, disk: plain}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 4
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
            - {name: web, image: "web:1", resources: {requests: {cpu: "1", memory: 4Gi}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: reviews, namespace: shop}
    spec:
      replicas: 2
      selector: {matchLabels: {app: reviews}}
      template:
        metadata: {labels: {app: reviews}}
        spec:
          nodeSelector: {disk: sdd}
          containers:
            - {name: reviews, image: "reviews:1", resources: {requests: {cpu: "1", memory: 4Gi}}}
