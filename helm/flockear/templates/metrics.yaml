{{- /* A headless Service has an address for each pod, so every replica is scraped, ready or not. */}}
{{- range $name, $port := include "flockear.ports" . | fromYaml }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "flockear.metadata" (list $ $name (printf "%s-metrics" $name)) | nindent 2 }}
    flockear/metrics: "true"
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "flockear.selector" (list $ $name) | nindent 4 }}
  ports: [{name: metrics, port: {{ $port }}}]
{{- end }}

{{- with .Values.prometheus.external }}{{ if .url }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "flockear.metadata" (list $ "" "services") | nindent 2 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "flockear.selector" (list $ "") | nindent 6 }}
      flockear/metrics: "true"
  endpoints: [{port: metrics, interval: 15s}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "flockear.metadata" (list $ "" "alerts") | nindent 2 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- /* An AlertmanagerConfig routes only the alerts whose `namespace` label is its own namespace. */}}
  {{- $rules := $.Files.Get "files/prometheus-rules.yaml" | fromYaml }}
  {{- range $rules.groups }}{{ range .rules }}{{ if .alert }}
  {{- $_ := set .labels "namespace" $.Release.Namespace }}
  {{- end }}{{ end }}{{ end }}
  {{- toYaml $rules | nindent 2 }}
{{- end }}{{ end }}
