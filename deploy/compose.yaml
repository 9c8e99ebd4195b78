# The service with MongoDB, Elasticsearch and Kibana, for one machine:
#   BRIDGE_SECRET_TOKEN=… PROJECT=/path/to/folder docker compose --file deploy/compose.yaml up
# PROJECT holds bridge.toml, and may hold a secrets.env with the variables that it refers to.
services:
  bridge:
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [serve, --project, /project/bridge.toml, --config, /etc/bridge.toml]
    configs: [{ source: bridge, target: /etc/bridge.toml }]
    environment:
      BRIDGE_SECRET_TOKEN: ${BRIDGE_SECRET_TOKEN:?set the token of the API}
    env_file: [{ path: "${PROJECT:?set the folder of the project}/secrets.env", required: false }]
    volumes: ["${PROJECT}:/project:ro", "recordings:/data"]
    ports: ["127.0.0.1:9013:9013"]
    depends_on: [mongodb]
    restart: on-failure
    stop_grace_period: 60s
  mongodb:
    image: mongo:8
    volumes: ["mongodb:/data/db"]
  elasticsearch:
    image: elasticsearch:9.1.5
    environment: { discovery.type: single-node, xpack.security.enabled: "false", ES_JAVA_OPTS: -Xmx1g -Xms1g }
  kibana:
    image: kibana:9.1.5
    environment: { ELASTICSEARCH_HOSTS: "http://elasticsearch:9200" }
    ports: ["127.0.0.1:5601:5601"]

configs:
  bridge:
    content: |
      mongodb.url = "mongodb://mongodb/bridge"
      elasticsearch.url = "http://elasticsearch:9200"
      storage.url = "/data"

volumes: { mongodb: {}, recordings: {} }
