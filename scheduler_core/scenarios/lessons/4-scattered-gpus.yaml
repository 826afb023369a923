apiVersion: ksched/v1
kind: Scenario
title: Scattered GPUs
lesson: A pod needs all that it asks for on one node. Nine free GPUs are of no use to it in three places.
cluster:
  - {node: gpu, count: 3, cpu: 16, memory: 64Gi, gpu: 4}
events:
  - at: 2s
    say: Three notebooks take one GPU each, and are spread over the nodes. Colour the nodes by GPU.
    apply: [{deployment: notebook, count: 3, cpu: 2, gpu: 1, spec: {terminationGracePeriodSeconds: 1}}]
  - at: 8s
    say: train asks for four GPUs. Nine are free, but no node has four. The Pending screen calls that scattered.
    apply: [{pod: train, cpu: 8, gpu: 4}]
  - at: 12s
    expect:
      - {pods: notebook, nodes: 3}
      - {pods: train, pending: 1, message: 3 Insufficient nvidia.com/gpu}
  - at: 25s
    say: One notebook ends. That frees a whole node, and wakes train.
    apply: [{deployment: notebook, count: 2, cpu: 2, gpu: 1, spec: {terminationGracePeriodSeconds: 1}}]
  - at: 30s
    expect: [{pods: train, running: 1}]
