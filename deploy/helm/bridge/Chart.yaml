apiVersion: v2
name: bridge
description: Synthetic staff as a service, with scheduled end-to-end tests and a fleet of workers.
version: 0.1.0
appVersion: 0.1.0
