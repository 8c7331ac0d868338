{{- if not (or .Values.tokenInClear .Values.tls.secret) }}
{{- $name := include "gpusol.tlsSecret" . }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}
{{- with lookup "v1" "Secret" .Release.Namespace $name }}
data: {{ toJson .data }}
{{- else }}
{{- $host := include "gpusol.serverName" . }}
{{- $authority := genCA "gpusol" 3650 }}
{{- $own := genSignedCert $host nil (list $host) 3650 $authority }}
data:
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $own.Cert }}
  tls.key: {{ b64enc $own.Key }}
{{- end }}
{{- end }}
