apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - plugins:
      multiPoint:
        enabled:
          - name: AllOrNothing
    pluginConfig:
      - name: AllOrNothing
        args:
          timeoutSeconds: 30
