apiVersion: ksched/v1
kind: Scenario
title: Spreading against packing
lesson: LeastAllocated, the default, sends each pod to the emptiest node. MostAllocated fills one node before the next.
config:
  apiVersion: kubescheduler.config.k8s.io/v1
  kind: KubeSchedulerConfiguration
  profiles:
    - schedulerName: default-scheduler
    - schedulerName: packer
      plugins: {score: {disabled: [{name: PodTopologySpread}]}}
      pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]
cluster:
  - {node: spread, count: 4, zone: spreading, labels: {pool: spread}}
  - {node: packed, count: 4, zone: packing, labels: {pool: packed}}
events:
  - at: 2s
    say: Eight pods go to four nodes under the default profile.
    apply: [{deployment: spread, count: 8, cpu: 1, memory: 4Gi, spec: {nodeSelector: {pool: spread}}}]
  - at: 10s
    say: The same eight go to four other nodes, under a profile with MostAllocated.
    apply:
      - {deployment: packed, count: 8, cpu: 1, memory: 4Gi, spec: {nodeSelector: {pool: packed}, schedulerName: packer}}
  - at: 18s
    say: Packing leaves two nodes to switch off. Spreading loses fewer pods when one fails. Open a decision to see the curve.
    expect:
      - {pods: spread, running: 8, nodes: 4}
      - {pods: packed, running: 8, nodes: 2}
