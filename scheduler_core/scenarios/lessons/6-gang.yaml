apiVersion: ksched/v1
kind: Scenario
title: A gang at Permit
lesson: A Permit plugin can hold pods, with their room set aside, until all of a gang have a node.
config:
  apiVersion: kubescheduler.config.k8s.io/v1
  kind: KubeSchedulerConfiguration
  profiles:
    - plugins: {multiPoint: {enabled: [{name: ExampleGang}]}}
      pluginConfig: [{name: ExampleGang, args: {timeoutSeconds: 60}}]
cluster:
  - {node: node, count: 3}
events:
  - at: 2s
    say: Four workers must start together, and there are three nodes. Three hold their room and wait under Binding.
    apply:
      - {pod: worker, count: 4, cpu: 3, labels: {gang.example.com/name: job, gang.example.com/size: "4"}}
  - at: 12s
    expect: [{pods: worker, running: 0, binding: 3, pending: 4}]
  - at: 16s
    say: A fourth node joins. The last worker reaches Permit, and all four are bound at once.
    apply: [{node: node-4}]
  - at: 22s
    expect: [{pods: worker, running: 4}]
