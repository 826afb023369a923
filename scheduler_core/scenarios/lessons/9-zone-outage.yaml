apiVersion: ksched/v1
kind: Scenario
title: A zone outage
lesson: A dead zone still counts for a spread constraint, so the replacements wait. With nodeTaintsPolicy set to Honor it does not.
speed: 5
cluster:
  - {node: a, count: 2, zone: zone-a}
  - {node: b, count: 2, zone: zone-b}
  - {node: c, count: 2, zone: zone-c}
  - deployment: strict
    count: 6
    cpu: 500m
    spec:
      tolerations: &brief [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}]
      topologySpreadConstraints:
        - &spread {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: strict}}}
  - deployment: honours
    count: 6
    cpu: 500m
    spec:
      tolerations: *brief
      topologySpreadConstraints:
        - {<<: *spread, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: honours}}}
events:
  - at: 0s
    say: Two Deployments spread evenly over three zones.
  - at: 20s
    say: Every kubelet in zone-c stops. The cluster takes 50 s to notice.
    fail: zone-c
  - at: 70s
    say: The nodes are tainted. These pods tolerate that for 10 s, where the default is 300, and are then evicted.
  - at: 105s
    say: honours is whole again in two zones. The replacements of strict wait, since zone-c now has the fewest.
    expect:
      - {pods: honours, running: 6, zones: 2}
      - {pods: strict, running: "<6", message: topology spread constraints}
  - at: 170s
    say: zone-c is back, and strict fills it. honours stays where it is, since the scheduler never moves a pod.
    recover: zone-c
  - at: 190s
    expect:
      - {pods: strict, running: 6, zones: 3}
      - {pods: honours, zones: 2}
