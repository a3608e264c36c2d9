# docs/install.md explains these. values.schema.json refuses anything else.

image:
  # No image is published: build one, and push or load it.
  repository: localhost/billet
  # The default is the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
  # The names of Secrets.
  pullSecrets: []

# One leads. The others pass connections on to it, and take over when it goes.
replicas: 2

# The TLS port that every machine dials.
gateway:
  # HOST:PORT as machines reach it. If empty, it is the address that the LoadBalancer is given.
  address: ''
  service:
    # LoadBalancer, NodePort or ClusterIP. The last two need gateway.address.
    type: LoadBalancer
    port: 17070
    # Needed for NodePort, since it is part of gateway.address.
    nodePort: null
    annotations: {}
    loadBalancerClass: ''
    loadBalancerSourceRanges: []
    externalIPs: []

# Serve only these namespaces, with no right to the Secrets of any other. Each must exist.
watchNamespaces: []
# Serve only the namespaces whose labels match, such as billet.dev/shard=a.
namespaceSelector: ''
# CIDRs that a model may make the operator dial, beside public addresses: private clouds, SSH hosts, charm servers.
allowNetworks: []
# Namespaces whose Clouds may use the pod's own cloud identity.
ambientIdentityNamespaces: []
# Where Charmhub is, or "off". The default is the public one.
charmhubUrl: ''
logLevel: info

# The CRDs, their admission policies and the roles for people. One release in a cluster has them; a second sets false.
clusterResources: true
# Adds billet's roles for people to Kubernetes' own view, edit and admin.
aggregateRoles: true
# Renders the Namespace too, for `helm template`. With `helm install`, pass --create-namespace instead.
renderNamespace: false

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # For all three, such as the label that your Prometheus selects by.
  labels: {}

serviceAccount:
  annotations: {}
podAnnotations: {}
podLabels: {}
# More environment variables, as in a Pod's spec.
env: []
# More volumes and mounts, such as for a private CA that NODE_EXTRA_CA_CERTS names.
volumes: []
volumeMounts: []
resources:
  requests:
    cpu: 100m
    memory: 256Mi
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ''
