# Three nodes, for Kubernetes 1.28 or later. Put your image's name below, then:
#   kubectl apply -f deploy/kubernetes/highwater.yaml
#
# Clients in the Kubernetes cluster connect to kafka.NAMESPACE.svc:9092.

# Gives each pod its name.
apiVersion: v1
kind: Service
metadata:
  name: kafka-nodes
  labels: &labels
    app.kubernetes.io/name: highwater
    app.kubernetes.io/instance: kafka
spec:
  clusterIP: None
  # A node becomes ready only once the others have reached it by its name.
  publishNotReadyAddresses: true
  selector: *labels
  ports:
    - {name: kafka, port: 9092, targetPort: kafka}
    - {name: controller, port: 9093, targetPort: controller}
    - {name: http, port: 9404, targetPort: http}
---
# Where clients begin. It leads only to nodes that are ready.
apiVersion: v1
kind: Service
metadata:
  name: kafka
  labels: &labels
    app.kubernetes.io/name: highwater
    app.kubernetes.io/instance: kafka
spec:
  selector: *labels
  ports:
    - {name: kafka, port: 9092, targetPort: kafka}
---
# A pod is ready when its replicas are in sync, so a drain waits for that
# before it takes the next.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kafka
  labels: &labels
    app.kubernetes.io/name: highwater
    app.kubernetes.io/instance: kafka
spec:
  maxUnavailable: 1
  selector:
    matchLabels: *labels
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kafka
  labels: &labels
    app.kubernetes.io/name: highwater
    app.kubernetes.io/instance: kafka
spec:
  serviceName: kafka-nodes
  replicas: 3
  # A new cluster needs all its nodes before any is ready. Updates still go one
  # pod at a time.
  podManagementPolicy: Parallel
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      # A clean stop may take 25 s.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        # On OpenShift, remove these two: it chooses its own.
        runAsUser: 1000
        fsGroup: 1000
        # Otherwise each start waits for a walk over every segment.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        # Preferred and not required, so that one machine is enough for a trial.
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: *labels
      containers:
        - name: broker
          image: highwater
          imagePullPolicy: IfNotPresent
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: KAFKA_NODE_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
            - name: KAFKA_CONTROLLER_QUORUM_VOTERS
              value: >-
                0@kafka-0.kafka-nodes.$(NAMESPACE).svc:9093,
                1@kafka-1.kafka-nodes.$(NAMESPACE).svc:9093,
                2@kafka-2.kafka-nodes.$(NAMESPACE).svc:9093
            - name: KAFKA_LISTENERS
              value: PLAINTEXT://:9092,CONTROLLER://:9093
            - name: KAFKA_ADVERTISED_LISTENERS
              value: >-
                PLAINTEXT://$(POD).kafka-nodes.$(NAMESPACE).svc:9092,
                CONTROLLER://$(POD).kafka-nodes.$(NAMESPACE).svc:9093
            # Any one node may then fail, and no acknowledged record is lost.
            - name: KAFKA_DEFAULT_REPLICATION_FACTOR
              value: "3"
            - name: KAFKA_MIN_INSYNC_REPLICAS
              value: "2"
          ports:
            - {name: kafka, containerPort: 9092}
            - {name: controller, containerPort: 9093}
            - {name: http, containerPort: 9404}
          # /healthz answers from the start, however long recovery takes, so
          # there is no need for a startup probe.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /var/lib/kafka/data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
