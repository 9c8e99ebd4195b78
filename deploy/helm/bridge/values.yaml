image:
  # An image built from deploy/Dockerfile.
  repository: bridge
  # The chart's appVersion by default.
  tag: ""

# The Secret whose keys become environment variables: BRIDGE_SECRET_TOKEN, BRIDGE_MONGODB_URL, the
# storage's account, and whatever the project refers to. The chart never holds a secret itself.
secretName: bridge

# The ConfigMap with bridge.toml and the files beside it. Empty for ad-hoc runs only.
projectConfigMap: ""

# Settings that are no secret, such as BRIDGE_STORAGE_URL, BRIDGE_ELASTICSEARCH_URL or BRIDGE_TEMPORAL_URL.
env: {}

# More than one needs MongoDB, and `volume.enabled: false`.
replicas: 1

# The embedded store. Turn it off with MongoDB and cloud storage.
volume:
  enabled: true
  size: 10Gi
  storageClassName: ""

resources:
  requests: { cpu: 100m, memory: 256Mi }

# A CronJob for each: `schedule`, `job` or `configuration`, and optionally `timeZone`.
#   checkout: { schedule: "0 * * * *", job: checkout }
tests: {}

# A Deployment for each kind of worker. They need an image built with FEATURES=temporal.
#   browsers: { replicas: 2, has: [browser], parallelism: 8, nodeSelector: {} }
workers: {}
