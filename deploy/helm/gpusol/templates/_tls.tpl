{{- define "gpusol.tlsSecret" -}}
{{ .Values.tls.secret | default (printf "%s-tls" .Release.Name) }}
{{- end }}

{{- define "gpusol.serverName" -}}
{{ .Values.tls.serverName | default (printf "%s.%s.svc" .Release.Name .Release.Namespace) }}
{{- end }}
