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
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: gpusol
          image: {{ .Values.image | quote }}
          args:
            - serve
            - --listen=0.0.0.0:{{ .Values.port }}
            - --token-file=/etc/gpusol/token
            - --sysfs=/host/sys
            - {{ if .Values.historyFolder }}--history=/var/lib/gpusol/history.db{{ else }}--no-history{{ end }}
            {{- if .Values.dcgmNames }}
            - --dcgm-names
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          resources: {{ toJson .Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: {{ .Values.privileged }}
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add: [SYS_PTRACE{{ if .Values.privileged }}, SYS_ADMIN, SETUID, SETGID{{ end }}]
          volumeMounts:
            - {name: token, mountPath: /etc/gpusol, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: pods, mountPath: /var/log/pods, readOnly: true}
            - {name: containers, mountPath: /var/log/containers, readOnly: true}
            - {name: socket, mountPath: /run/gpusol}
            {{- if .Values.historyFolder }}
            - {name: history, mountPath: /var/lib/gpusol}
            {{- end }}
      volumes:
        - {name: token, secret: {secretName: {{ .Values.tokenSecret | quote }}}}
        - {name: sys, hostPath: {path: /sys}}
        - {name: pods, hostPath: {path: /var/log/pods}}
        - {name: containers, hostPath: {path: /var/log/containers}}
        - {name: socket, emptyDir: {}}
        {{- with .Values.historyFolder }}
        - {name: history, hostPath: {path: {{ . | quote }}, type: DirectoryOrCreate}}
        {{- end }}
