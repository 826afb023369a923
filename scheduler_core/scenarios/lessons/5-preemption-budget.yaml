apiVersion: ksched/v1
kind: Scenario
title: Preemption against a budget
lesson: Preemption avoids breaking a disruption budget, even at the price of a more important victim. With no other way, it breaks it.
cluster:
  - {node: node, count: 2}
  - {pod: db, cpu: 4, priority: 10, spec: {nodeName: node-1, terminationGracePeriodSeconds: 3}}
  - {pod: cache, cpu: 4, priority: 100, spec: {nodeName: node-2, terminationGracePeriodSeconds: 3}}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: db}
    spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}
events:
  - at: 0s
    say: Both nodes are full. db has the lowest priority, but a budget guards it.
  - at: 5s
    say: urgent needs a node. It preempts cache, whose priority is higher than db's, to spare the budget.
    apply: [{pod: urgent, cpu: 4, priority: 1000}]
  - at: 14s
    expect:
      - {pods: urgent, within: [node-2]}
      - {pods: db, running: 1}
  - at: 18s
    say: For a second such pod only db is left, and so it goes. Open the two preemptions to see the rule that decided.
    apply: [{pod: urgent-too, cpu: 4, priority: 1000}]
  - at: 28s
    expect:
      - {pods: urgent-too, within: [node-1]}
      - {pods: db, running: 0}
