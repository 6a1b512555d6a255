{{- if not .Values.houses }}
{{- include "flockear.service" (list $ "simulator" 9106 "ClusterIP") }}
---
{{ include "flockear.workload" (dict "root" $ "component" "simulator" "settings" dict "replicas" 1 "restartOn" (include "flockear.farm" $)) }}
      containers:
        - name: simulator
          {{- include "flockear.image" . | nindent 10 }}
          args: [simulate, --live, --hour, dusk, --farm, /etc/flockear/farm/farm.yaml, --host, 0.0.0.0, --port, "9106"]
          ports: [{name: audio, containerPort: 9106}]
          readinessProbe: {tcpSocket: {port: audio}}
          {{- include "flockear.confined" . | nindent 10 }}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 512Mi}}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: farm, mountPath: /etc/flockear/farm, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: farm, configMap: {name: {{ .Release.Name }}-farm}}
{{- end }}
