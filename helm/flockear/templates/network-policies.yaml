{{- if .Values.networkPolicy.enabled }}
{{- $ports := include "flockear.ports" . | fromYaml }}
{{- $keda := and .Values.keda.enabled .Values.networkPolicy.kedaNamespace }}
{{- $theirPrometheus := and .Values.prometheus.external.url .Values.networkPolicy.monitoringNamespace }}
{{- $theirGrafana := and .Values.grafana.external .Values.networkPolicy.monitoringNamespace }}
{{- $udp := list }}
{{- $nodes := list }}
{{- range include "flockear.ingests" . | fromJson }}
{{- $udp = concat $udp .ports | uniq }}
{{- if and .multicast (not $.Values.kafka.external.brokers) }}
{{- $nodes = $.Values.networkPolicy.nodeCidrs }}
{{- if not $nodes }}
{{- fail (printf "array %s: a multicast stream is read on its node's own network; list the nodes' addresses in networkPolicy.nodeCidrs, so that it may reach Kafka" (first .arrays).id) }}
{{- end }}{{ end }}{{ end }}

{{- /* Who may reach each port. Those that name nobody are open to all: two ask for a password, and RTP has none. */}}
{{- $doors := dict
  "kafka" (list (dict "port" 9092 "from" (keys $ports | sortAlpha) "namespace" $keda "cidrs" $nodes))
  "redis" (list (dict "port" 6379 "from" (list "alerting" "console")))
  "prometheus" (list (dict "port" 9090 "from" (list "grafana") "namespace" $theirGrafana))
  "ingest" list
  "simulator" (list (dict "port" 9106 "from" (list "ingest")))
  "grafana" (list (dict "port" 3000))
  "console" (list (dict "port" 8080)) }}
{{- range $udp }}
{{- $_ := set $doors "ingest" (append $doors.ingest (dict "port" (int .) "protocol" "UDP")) }}
{{- end }}
{{- range $name, $port := $ports }}
{{- $metrics := dict "port" $port "from" (list "prometheus") "namespace" $theirPrometheus }}
{{- $_ := set $doors $name (append (get $doors $name | default list) $metrics) }}
{{- end }}

{{- range $name, $list := $doors }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "flockear.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "flockear.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $door := $list }}
    - ports: [{port: {{ .port }}, protocol: {{ .protocol | default "TCP" }}}]
      {{- with .from }}
      from:
        - podSelector:
            matchLabels:
              {{- include "flockear.selector" (list $ "") | nindent 14 }}
            matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: {{ toJson . }}}]
        {{- range $door.cidrs }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
        {{- with $door.namespace }}
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}}
        {{- end }}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
