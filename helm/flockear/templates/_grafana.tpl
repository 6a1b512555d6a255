{{/* Not empty when Grafana is the one that notifies. An event is reported by it or by an Alertmanager, never both. */}}
{{- define "flockear.grafanaNotifies" -}}
{{- if not (or .Values.prometheus.external.url .Values.prometheus.alertmanagers) }}true{{ end }}
{{- end }}

{{/* The variables in files/grafana. Grafana does not start on an empty one, and a name in .invalid leads nowhere. */}}
{{- define "flockear.grafanaVariables" -}}
{{- $own := printf "http://%s-prometheus.%s.svc:9090" .Release.Name .Release.Namespace -}}
FLOCKEAR_PROMETHEUS_URL: {{ .Values.prometheus.external.url | default $own | quote }}
FLOCKEAR_NOTIFY_TYPE: {{ .Values.notify.type }}
{{- /* Grafana shows `addresses` to whoever may read its settings, so a webhook's secret URL stays out of it. */}}
{{- $email := eq .Values.notify.type "email" }}
FLOCKEAR_NOTIFY_TO: {{ ternary "" .Values.notify.to $email | default "http://notify-is-not-set.invalid" | quote }}
FLOCKEAR_NOTIFY_ADDRESSES: {{ ternary .Values.notify.to "" $email | default "nobody@notify-is-not-set.invalid" | quote }}
FLOCKEAR_HEARTBEAT_URL: {{ .Values.notify.heartbeatUrl | default "http://heartbeat-is-not-set.invalid" | quote }}
{{- end }}

{{/* The parts of the provisioning: their files, their folder in our Grafana, and their label for another's sidecar. */}}
{{- define "flockear.grafanaParts" -}}
dashboards: {files: files/dashboards/*, folder: /etc/flockear/dashboards, label: grafana_dashboard}
datasources: {files: files/grafana/datasources/*, folder: /etc/grafana/provisioning/datasources, label: grafana_datasource}
providers: {files: files/grafana/dashboards/*, folder: /etc/grafana/provisioning/dashboards}
alerting: {files: files/grafana/alerting/*, folder: /etc/grafana/provisioning/alerting, label: grafana_alert}
{{- end }}

{{/* Grafana keeps a rule whose file is gone, so when an Alertmanager takes over, the rules have to be deleted. */}}
{{- define "flockear.grafanaSilence" -}}
rules.yaml: |
  apiVersion: 1
  deleteRules:
    {{- range (.Files.Get "files/grafana/alerting/rules.yaml" | fromYaml).groups }}{{ range .rules }}
    - {orgId: 1, uid: {{ .uid }}}
    {{- end }}{{ end }}
{{- end }}
