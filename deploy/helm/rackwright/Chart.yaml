apiVersion: v2
name: rackwright
description: A Kubernetes operator that runs databases rack by rack
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
