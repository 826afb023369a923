apiVersion: ksched/v1
kind: Scenario
title: A rollout stuck on anti-affinity
lesson: With one replica on every node and a rule that keeps replicas apart, a rollout's surge pod has nowhere to go.
cluster:
  - {node: node, count: 3}
  - &web
    deployment: web
    count: 3
    cpu: 1
    spec:
      terminationGracePeriodSeconds: 1
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
events:
  - at: 0s
    say: Three replicas that must keep apart take three nodes.
  - at: 6s
    say: A new image rolls out. 25 % of three replicas rounds down to none unavailable, so the new pod waits for ever.
    apply: [{<<: *web, image: "app:2"}]
  - at: 20s
    expect: [{pods: web, running: 3, pending: 1, message: didn't match pod anti-affinity rules}]
  - at: 22s
    say: With maxUnavailable set to 1, an old pod makes way, and the rollout goes through.
    apply: [{<<: *web, image: "app:2", strategy: {rollingUpdate: {maxUnavailable: 1, maxSurge: 1}}}]
  - at: 45s
    expect: [{pods: web, running: 3, pending: 0}]
