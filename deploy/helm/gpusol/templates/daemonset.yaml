apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gpusol, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gpusol, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
    spec:
      # The driver gives the host's PIDs, and the host's traffic and name show only in its network.
      hostPID: true
      hostNetwork: true
      automountServiceAccountToken: false
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ . | quote }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: gpusol
          image: {{ .Values.image | quote }}
          args:
            - serve
            - --listen=0.0.0.0:{{ .Values.port }}
            - --token-file=/etc/gpusol/token
            {{- if .Values.tokenInClear }}
            - --token-in-clear
            {{- else }}
            - --tls-cert=/etc/gpusol-tls/tls.crt
            - --tls-key=/etc/gpusol-tls/tls.key
            {{- end }}
            - --counters={{ .Values.counters }}
            - --sysfs=/host/sys
            - {{ if .Values.historyFolder }}--history=/var/lib/gpusol/history.db{{ else }}--no-history{{ end }}
            {{- if .Values.dcgmNames }}
            - --dcgm-names
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          env: {{ toJson .Values.extraEnv }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          readinessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ ternary "HTTP" "HTTPS" .Values.tokenInClear }}}
          resources: {{ toJson .Values.resources }}
          {{- /* DAC_READ_SEARCH opens other users' processes, and the kubelet's folders. */}}
          {{- $rights := list "SYS_PTRACE" "DAC_READ_SEARCH" }}
          {{- if .Values.privileged }}{{ $rights = concat $rights (list "SYS_ADMIN" "SETUID" "SETGID") }}{{ end }}
          {{- $context := dict "readOnlyRootFilesystem" true "allowPrivilegeEscalation" .Values.privileged }}
          {{- $_ := set $context "seccompProfile" (dict "type" "RuntimeDefault") }}
          {{- $_ := set $context "capabilities" (dict "drop" (list "ALL") "add" $rights) }}
          {{- range $key, $value := .Values.securityContext }}{{ $_ := set $context $key $value }}{{ end }}
          securityContext: {{ toJson $context }}
          volumeMounts:
            - {name: token, mountPath: /etc/gpusol, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: pods, mountPath: /var/log/pods, readOnly: true}
            - {name: containers, mountPath: /var/log/containers, readOnly: true}
            {{- if .Values.kubeletDir }}
            - {name: devices, mountPath: /var/lib/kubelet/device-plugins, readOnly: true}
            {{- end }}
            - {name: socket, mountPath: /run/gpusol}
            {{- if .Values.historyFolder }}
            - {name: history, mountPath: /var/lib/gpusol}
            {{- end }}
            {{- if not .Values.tokenInClear }}
            - {name: tls, mountPath: /etc/gpusol-tls, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: token, secret: {secretName: {{ .Values.tokenSecret | quote }}}}
        - {name: sys, hostPath: {path: /sys}}
        - {name: pods, hostPath: {path: /var/log/pods}}
        - {name: containers, hostPath: {path: /var/log/containers}}
        {{- with .Values.kubeletDir }}
        - {name: devices, hostPath: {path: {{ printf "%s/device-plugins" . | quote }}}}
        {{- end }}
        - {name: socket, emptyDir: {}}
        {{- with .Values.historyFolder }}
        - {name: history, hostPath: {path: {{ . | quote }}, type: DirectoryOrCreate}}
        {{- end }}
        {{- if not .Values.tokenInClear }}
        - {name: tls, secret: {secretName: {{ include "gpusol.tlsSecret" . | quote }}}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
