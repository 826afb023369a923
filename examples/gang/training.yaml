# Four workers that are of no use apart. A node of 4 CPUs has room for one.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: training
spec:
  replicas: 4
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      gang.example.com/name: training
  template:
    metadata:
      labels:
        gang.example.com/name: training
        gang.example.com/size: "4"
    spec:
      containers:
        - name: worker
          image: example.com/trainer:1
          resources:
            requests:
              cpu: "3"
