{{- /* Settings that contradict each other, which the schema could not explain. */ -}}
{{- if not (regexMatch "^[a-z][a-z0-9-]{0,29}$" .Release.Name) }}
{{- fail "the release's name begins every other name: start it with a letter, and use at most 30 letters, digits and hyphens" }}
{{- end }}
{{- with .Values.kafka.external }}
{{- if and (not .brokers) (or .tls .caSecret .username .passwordSecret) }}
{{- fail "kafka.external has settings but no brokers; add them" }}
{{- end }}
{{- if ne (empty .username) (empty .passwordSecret) }}
{{- fail "kafka.external needs both username and passwordSecret, or neither" }}
{{- end }}
{{- end }}
{{- if and (not .Values.kafka.external.brokers) (gt (int .Values.kafka.replication) 1) }}
{{- fail "the chart's own Kafka has one broker; set kafka.replication to 0, or use kafka.external" }}
{{- end }}
{{- if and .Values.redis.external.caSecret (not .Values.redis.external.urlSecret) }}
{{- fail "redis.external has a caSecret but no urlSecret; add it" }}
{{- end }}
{{- if ne (empty .Values.models.volume) (empty (or .Values.models.cough .Values.models.behavior)) }}
{{- fail "models needs both a volume and the name of a bundle in it (cough or behavior), or neither" }}
{{- end }}
{{- if and (or .Values.notify.to .Values.notify.heartbeatUrl) (not (include "flockear.grafanaNotifies" .)) }}
{{- fail "notify.to is for Grafana, which stays silent when an Alertmanager notifies; route app=flockear there, and remove notify.to and notify.heartbeatUrl" }}
{{- end }}
{{- if and .Values.grafana.external (include "flockear.grafanaNotifies" .) (not .Values.grafana.sidecarLoadsAlerts) }}
{{- fail "your Grafana's sidecar loads no alert rules by default; set sidecar.alerts.enabled and sidecar.alerts.searchNamespace in Grafana's chart, and then grafana.sidecarLoadsAlerts here" }}
{{- end }}
{{- if and .Release.IsUpgrade (not .Values.houses) }}
{{- $running := lookup "v1" "ConfigMap" .Release.Namespace (printf "%s-farm" .Release.Name) }}
{{- if and $running (not (lookup "v1" "Service" .Release.Namespace (printf "%s-simulator" .Release.Name))) }}
{{- fail "this upgrade has no houses, and would replace your farm with the simulated one; add --values farm.yaml" }}
{{- end }}
{{- end }}
