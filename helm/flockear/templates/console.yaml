{{- $settings := .Values.console }}
{{- $service := list $ "console" }}
{{- include "flockear.claim" (list $ "console" $settings.storage) }}
---
{{ include "flockear.service" (list $ "console" 8080 $settings.serviceType) }}
---
{{ include "flockear.workload" (dict "root" $ "component" "console" "settings" $settings "restartOn" (include "flockear.farm" $)) }}
      containers:
        - {{ include "flockear.container" $service | indent 10 | trim }}
            - {name: web, containerPort: 8080}
          {{- include "flockear.confined" . | nindent 10 }}
          resources: {{ toJson $settings.resources }}
          env:
            {{- include "flockear.env" $service | nindent 12 }}
            - {name: FLOCKEAR_WEB_PORT, value: "8080"}
            - {name: FLOCKEAR_CONSOLE_DATA, value: /var/lib/flockear/console}
            - {name: FLOCKEAR_CONSOLE_PASSWORD, valueFrom: {{ include "flockear.password" $service }}}
            - {name: FLOCKEAR_NOTIFIED_ELSEWHERE, value: "{{ or .Values.notify.to .Values.notify.elsewhere | empty | not }}"}
            {{- with .Values.notify.urlsSecret }}
            - {name: FLOCKEAR_NOTIFY, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: urls}}}
            {{- end }}
            {{- with $settings.apiTokenSecret }}
            - {name: FLOCKEAR_API_TOKEN, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: token}}}
            {{- end }}
          volumeMounts:
            {{- include "flockear.mounts" $service | nindent 12 }}
            - {name: data, mountPath: /var/lib/flockear}
      volumes:
        {{- include "flockear.volumes" $service | nindent 8 }}
        - {name: data, persistentVolumeClaim: {claimName: {{ .Release.Name }}-console}}
