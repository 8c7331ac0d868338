apiVersion: v2
name: gpusol
description: The gpusol agent on every GPU node
version: 0.1.0
appVersion: 0.1.0
