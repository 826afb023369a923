apiVersion: ksched/v1
kind: Scenario
title: Memory pressure
lesson: The scheduler counts requests, and the kubelet counts use. A pod that uses more than it asked for is evicted first, whatever its priority.
speed: 2
cluster:
  - {node: small, memory: 8Gi, annotations: {ksched/eviction-hard: memory.available<500Mi, ksched/kube-reserved: "cpu=100m,memory=512Mi", ksched/eviction-pressure-transition-period: 30s}}
  - {pod: modest, memory: 3Gi, priority: 0}
  - {pod: leaky, memory: 1Gi, priority: 1000}
events:
  - at: 0s
    say: Two pods request half of the node's memory. leaky has the higher priority.
  - at: 12s
    say: leaky now uses 5Gi. The scheduler sees no change, but the kubelet looks every 10 s.
    apply: [{pod: leaky, memory: 1Gi, priority: 1000, annotations: {ksched/usage: memory=5Gi}}]
  - at: 24s
    say: The kubelet has evicted leaky and tainted the node, so a new pod waits although there is room.
    apply: [{pod: late, memory: 1Gi}]
  - at: 28s
    expect:
      - {pods: leaky, running: 0}
      - {pods: modest, running: 1}
      - {pods: late, message: untolerated taint}
  - at: 56s
    say: The pressure has been gone for the transition period. The taint is lifted, and that wakes the pod.
    expect: [{pods: late, running: 1}]
