# The farm file's own keys (timezone, houses, ...) are values too: helm install ... --values farm.yaml
# Without them, the chart listens to one simulated aisle. After editing this file: python -m deploy.chart_schema

image:
  repository: localhost/flockear # none is published: build deploy/image/Dockerfile and push it
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: [] # names

logLevel: info
storageClass: "" # the cluster's default

# A Secret of yours with the keys kafka, redis, grafana and console, each of letters and digits. Otherwise the chart
# generates them once. Tools that render without the cluster, such as Argo CD, need this.
passwordsSecret: ""

# Who is told of an alert. Until one of the first three is set, the install notes and the console say that nobody is.
notify:
  urlsSecret: "" # a Secret of yours with the key urls: the Apprise URLs to which the console sends its messages
  to: "" # where Grafana sends alerts: a URL, or e-mail addresses. The chart keeps it in a Secret
  elsewhere: false # true once your Alertmanager routes app="flockear" to someone, or grafana.envSecret names a contact
  type: webhook # of `to`; or slack, teams, discord, googlechat, email
  heartbeatUrl: "" # called for as long as alerts are being evaluated

# The farm's own bundles, in place of the shipped ones.
models:
  volume: {} # any volume source, such as {persistentVolumeClaim: {claimName: models}}
  cough: "" # file names within it
  behavior: ""

# One pod for each source. An array's `node` names the machine that has its sound card, or receives its UDP packets.
ingest:
  sourcesSecret: flockear-sources # a Secret of yours, with a key for each ${NAME} in a source
  sdp: {} # the text of each SDP file that is a source, by its file name
  spoolMiB: 1024 # for each pod
  soundCard:
    group: 29 # owns /dev/snd on the nodes: `audio` on Debian and Ubuntu
    resource: "" # a device plugin's resource that gives /dev/snd; without one, the pod is privileged
  env: {} # any other flag, as its FLOCKEAR_* variable
  resources: {requests: {cpu: 20m, memory: 128Mi}, limits: {memory: 384Mi}}
  nodeSelector: {}
  tolerations: []

classifier:
  replicas: 1
  env: {}
  resources: {requests: {cpu: 200m, memory: 256Mi}, limits: {memory: 512Mi}}
  nodeSelector: {}
  tolerations: []

localizer:
  replicas: 1
  env: {}
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 512Mi}}
  nodeSelector: {}
  tolerations: []

alerting:
  replicas: 1
  env: {}
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 512Mi}}
  nodeSelector: {}
  tolerations: []

# Scales those three on lag, upwards from their `replicas`. KEDA must be installed.
keda:
  enabled: false
  maxReplicas: 6
  lagPerReplica: 100 # messages

console:
  url: http://127.0.0.1:8080 # as people reach it; alerts link to it
  serviceType: ClusterIP
  storage: 4Gi
  apiTokenSecret: "" # a Secret of yours with the key token; otherwise the console makes one
  env: {} # such as {FLOCKEAR_CLIP_MIB: "2048"}; keep that to half of `storage`
  resources: {requests: {cpu: 50m, memory: 256Mi}, limits: {memory: 768Mi}}
  nodeSelector: {}
  tolerations: []

# Serves the console and Grafana at the host names of their `url`.
ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: ""

kafka:
  # These four apply to topics as they are created.
  topicPrefix: flockear
  partitions: 12 # the most replicas that a service can keep busy
  replication: 0 # 0 is every broker, up to three
  audioMiB: 1024 # for each partition of each topic that holds audio
  external:
    brokers: "" # host:port, with commas between several; setting it leaves out the chart's own Kafka
    tls: false
    caSecret: "" # with the key ca.crt; implies tls
    username: ""
    passwordSecret: "" # with the key password
    mechanism: SCRAM-SHA-512
  image: apache/kafka:4.1.1
  storage: 50Gi # the topics that hold audio take at most 3.5 x (partitions + 1) x audioMiB
  resources: {requests: {cpu: 200m, memory: 768Mi}, limits: {memory: 1280Mi}}
  nodeSelector: {}
  tolerations: []

redis:
  external:
    urlSecret: "" # with the key url, as rediss://user:password@host:6379/0; setting it leaves out the chart's own Redis
    caSecret: "" # with the key ca.crt; the URL must then have no ?query
  image: redis:8.2.2-alpine
  storage: 4Gi
  resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 1Gi}}
  nodeSelector: {}
  tolerations: []

prometheus:
  external:
    url: "" # setting it leaves out the chart's own Prometheus, and adds a ServiceMonitor and a PrometheusRule
    labels: {} # by which your Prometheus Operator selects those two, such as {release: kube-prometheus-stack}
  alertmanagers: [] # host:port, for the chart's own Prometheus. Whenever an Alertmanager notifies, Grafana does not.
  retention: 90d
  retentionSize: 16GB # keep it to four fifths of `storage`
  image: prom/prometheus:v3.5.0
  storage: 20Gi
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 2Gi}}
  nodeSelector: {}
  tolerations: []

grafana:
  external: false # true leaves out the chart's own Grafana, and labels its provisioning for your Grafana's sidecar
  sidecarLoadsAlerts: false # confirms that your Grafana's sidecar loads alerts from this namespace, which is off by default
  url: http://127.0.0.1:3000
  envSecret: "" # a Secret of yours with more variables, such as GF_SMTP_*; it overrides `notify`
  serviceType: ClusterIP
  image: grafana/grafana:12.2.1
  storage: 2Gi
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 768Mi}}
  nodeSelector: {}
  tolerations: []

# Closes every pod to all but the pods that need it, and these namespaces.
networkPolicy:
  enabled: true
  monitoringNamespace: monitoring # of your own Prometheus or Grafana
  kedaNamespace: keda
  nodeCidrs: [] # the nodes that read multicast streams, as Kafka sees them, such as [10.0.0.0/24]
