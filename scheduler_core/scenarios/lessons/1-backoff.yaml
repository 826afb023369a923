apiVersion: ksched/v1
kind: Scenario
title: Backoff
lesson: After each error a pod waits twice as long, up to ten seconds. Other pods go on meanwhile.
cluster:
  - {node: node, count: 2}
events:
  - at: 2s
    say: The API server will refuse web's next five bindings. Watch the countdown in Backoff.
    failBindings: {web: 5}
    apply: [{pod: web, cpu: 1}]
  - at: 14s
    say: The waits grow, from 1 s to 2, 4 and 8. Another pod arrives and is not held up.
    apply: [{pod: other, cpu: 1}]
  - at: 16s
    expect:
      - {pods: other, running: 1}
      - {pods: web, pending: 1, attempts: ">=4", message: request timed out}
  - at: 29s
    say: The fifth wait would be 16 s, but podMaxBackoffSeconds holds it to 10.
    expect: [{pods: web, backoff: 1, attempts: 5}]
  - at: 42s
    say: The sixth binding went through. The pod's page lists each attempt.
    expect: [{pods: web, running: 1}]
