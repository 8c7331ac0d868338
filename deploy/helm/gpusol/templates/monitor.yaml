apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {app.kubernetes.io/name: gpusol, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: gpusol, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
  ports:
    - {name: http, port: {{ .Values.port }}}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gpusol, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      # pod and namespace are the workload's, not the agent's.
      honorLabels: true
      {{- if not .Values.tokenInClear }}
      scheme: https
      tlsConfig:
        serverName: {{ include "gpusol.serverName" . | quote }}
        ca:
          secret: {name: {{ include "gpusol.tlsSecret" . | quote }}, key: ca.crt}
      {{- end }}
      authorization:
        credentials: {name: {{ .Values.tokenSecret | quote }}, key: token}
{{- end }}
