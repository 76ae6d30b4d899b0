apiVersion: v1
kind: Service
metadata:
  name: gnista-master
spec:
  clusterIP: None
  publishNotReadyAddresses: true # none is ready before they have found each other
  selector: {app.kubernetes.io/name: gnista-master}
  ports:
    - {name: rpc, port: 7077}
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gnista-master
spec:
  serviceName: gnista-master
  replicas: 3
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: gnista-master}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gnista-master}
    spec:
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
            matchLabels: {app.kubernetes.io/name: gnista-master}
      containers:
        - name: master
          image: gnista:local
          command: [master]
          args:
            - --host=$(POD_NAME).gnista-master
            - --bind=0.0.0.0
            - --peers=gnista-master-0.gnista-master:7077,gnista-master-1.gnista-master:7077,gnista-master-2.gnista-master:7077
            - --data-dir=/var/lib/gnista/master
          env:
            - {name: SPARK_CONF_DIR, value: /run/gnista}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          ports:
            - {name: rpc, containerPort: 7077}
            - {name: http, containerPort: 8080}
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
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gnista-master
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: gnista-master}
