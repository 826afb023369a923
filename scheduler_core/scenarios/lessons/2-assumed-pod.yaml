apiVersion: ksched/v1
kind: Scenario
title: A failed binding, and an assumed pod that expires
lesson: The scheduler sets room aside before a binding is confirmed. It gives that back at once on an error, and after 30 s on silence.
speed: 2
cluster:
  - {node: only, cpu: 2}
events:
  - at: 2s
    say: web's first binding fails, so its room is given back at once. The second is acknowledged, and then lost.
    failBindings: {web: 1}
    loseBinding: web
    apply: [{pod: web, cpu: 2}]
  - at: 12s
    say: web is assumed on the node, though it does not run there. So next finds no room on an empty node.
    apply: [{pod: next, cpu: 2}]
  - at: 20s
    expect:
      - {pods: web, binding: 1}
      - {pods: next, message: Insufficient cpu}
      - {running: 0}
  - at: 42s
    say: With no confirmation for 30 s, the assumed pod has expired. Its room woke next, which has taken it.
    expect:
      - {pods: next, running: 1}
      - {pods: web, pending: 1, binding: 0}
