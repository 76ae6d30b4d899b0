apiVersion: apps/v1
kind: Deployment
metadata:
  name: gnista-worker
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0} # so that a draining worker's processes have somewhere to go
  selector:
    matchLabels: {app.kubernetes.io/name: gnista-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gnista-worker}
    spec:
      terminationGracePeriodSeconds: 60 # above gnista.worker.drainTimeout and gnista.worker.stopTimeout together
      shareProcessNamespace: true # the pod's first process then reaps what jobs leave behind
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: gnista-worker}
      containers:
        - name: worker
          image: gnista:local
          command: [worker]
          args:
            - --host=$(POD_IP)
            - --port=7078
            - --cores=4
            - --memory=6g
            - --work-dir=/var/lib/gnista/worker
          env:
            - {name: SPARK_CONF_DIR, value: /run/gnista}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {memory: 8Gi}
          ports:
            - {name: rpc, containerPort: 7078}
            - {name: http, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /run/gnista, readOnly: true}
            - {name: data, mountPath: /var/lib/gnista}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          projected:
            defaultMode: 0440
            sources: [{configMap: {name: gnista}}, {secret: {name: gnista}}]
        - {name: tmp, emptyDir: {}}
        - {name: data, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gnista-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: gnista-worker}
