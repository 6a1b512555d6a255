{{/* What FlockEar's own services share. A template whose argument is a list takes ($, service). */}}

{{- define "flockear.ports" -}}
{ingest: 9101, classifier: 9102, localizer: 9103, alerting: 9104, console: 9105}
{{- end }}

{{- define "flockear.image" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "flockear.brokers" -}}
{{ .Values.kafka.external.brokers | default (printf "%s-kafka.%s.svc:9092" .Release.Name .Release.Namespace) }}
{{- end }}

{{/* /healthz fails once a consumer is stuck, but not while it waits for a server: a restart would not help that. */}}
{{- define "flockear.container" -}}
{{- $service := last . -}}
name: {{ $service }}
{{ include "flockear.image" (first .) }}
args: [serve, {{ $service }}]
startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 3, timeoutSeconds: 3, failureThreshold: 60}
livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 10, timeoutSeconds: 5}
readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}
ports:
  - {name: metrics, containerPort: {{ get (include "flockear.ports" . | fromYaml) $service }}}
{{- end }}

{{- define "flockear.env" -}}
{{- $root := first . -}}
{{- $service := last . -}}
{{- $kafka := $root.Values.kafka -}}
{{- $redis := $root.Values.redis.external -}}
- {name: FLOCKEAR_HOST, value: 0.0.0.0}
- {name: FLOCKEAR_PORT, value: "{{ get (include "flockear.ports" . | fromYaml) $service }}"}
- {name: FLOCKEAR_LOG_LEVEL, value: {{ $root.Values.logLevel }}}
- {name: FLOCKEAR_FARM, value: /etc/flockear/farm/farm.yaml}
- {name: FLOCKEAR_KAFKA_BROKERS, value: {{ include "flockear.brokers" $root | quote }}}
- {name: FLOCKEAR_KAFKA_TOPIC_PREFIX, value: {{ quote $kafka.topicPrefix }}}
- {name: FLOCKEAR_KAFKA_PARTITIONS, value: "{{ int $kafka.partitions }}"}
- {name: FLOCKEAR_KAFKA_AUDIO_MIB, value: "{{ int $kafka.audioMiB }}"}
{{- with $kafka.replication }}
- {name: FLOCKEAR_KAFKA_REPLICATION, value: "{{ int . }}"}
{{- end }}
{{- if not $kafka.external.brokers }}
- {name: FLOCKEAR_KAFKA_MECHANISM, value: PLAIN}
- {name: FLOCKEAR_KAFKA_USERNAME, value: flockear}
- {name: FLOCKEAR_KAFKA_PASSWORD, valueFrom: {{ include "flockear.password" (list $root "kafka") }}}
{{- end }}
{{- with $kafka.external }}
{{- if .tls }}
- {name: FLOCKEAR_KAFKA_TLS, value: "true"}
{{- end }}
{{- if .caSecret }}
- {name: FLOCKEAR_KAFKA_CA_FILE, value: /etc/flockear/kafka/ca.crt}
{{- end }}
{{- if .username }}
- {name: FLOCKEAR_KAFKA_MECHANISM, value: {{ .mechanism }}}
- {name: FLOCKEAR_KAFKA_USERNAME, value: {{ quote .username }}}
- {name: FLOCKEAR_KAFKA_PASSWORD, valueFrom: {secretKeyRef: {name: {{ quote .passwordSecret }}, key: password}}}
{{- end }}
{{- end }}
{{- if has $service (list "alerting" "console") }}
{{- if $redis.urlSecret }}
- {name: REDIS_URL, valueFrom: {secretKeyRef: {name: {{ quote $redis.urlSecret }}, key: url}}}
- {name: FLOCKEAR_REDIS_URL, value: "$(REDIS_URL){{ if $redis.caSecret }}?ssl_ca_certs=/etc/flockear/redis/ca.crt{{ end }}"}
{{- else }}
- {name: REDIS_PASSWORD, valueFrom: {{ include "flockear.password" (list $root "redis") }}}
- {name: FLOCKEAR_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@{{ $root.Release.Name }}-redis:6379/0"}
{{- end }}
- {name: FLOCKEAR_CONSOLE_URL, value: {{ quote $root.Values.console.url }}}
{{- end }}
{{- if has $service (list "classifier" "console") }}
{{- with $root.Values.models.cough }}
- {name: FLOCKEAR_MODEL, value: {{ printf "/etc/flockear/models/%s" . | quote }}}
{{- end }}
{{- with $root.Values.models.behavior }}
- {name: FLOCKEAR_BEHAVIOR_MODEL, value: {{ printf "/etc/flockear/models/%s" . | quote }}}
{{- end }}
{{- end }}
{{- range $name, $value := (get $root.Values $service).env }}
- {name: {{ quote $name }}, value: {{ quote $value }}}
{{- end }}
{{- end }}

{{/* Each volume's source, by its folder under /etc/flockear. An item before the service lists the SDP files it reads. */}}
{{- define "flockear.folders" -}}
{{- $root := first . -}}
farm:
  configMap:
    name: {{ $root.Release.Name }}-farm
    items:
      - {key: farm.yaml, path: farm.yaml}
      {{- range initial (rest .) | first }}
      - {key: {{ base . | quote }}, path: {{ quote . }}}
      {{- end }}
{{- with $root.Values.kafka.external.caSecret }}
kafka: {secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
{{- end }}
{{- with and (has (last .) (list "alerting" "console")) $root.Values.redis.external.caSecret }}
redis: {secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
{{- end }}
{{- with and (has (last .) (list "classifier" "console")) $root.Values.models.volume }}
models: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "flockear.mounts" -}}
- {name: tmp, mountPath: /tmp}
{{- range $name, $_ := include "flockear.folders" . | fromYaml }}
- {name: {{ $name }}, mountPath: /etc/flockear/{{ $name }}, readOnly: true}
{{- end }}
{{- end }}

{{- define "flockear.volumes" -}}
- {name: tmp, emptyDir: {}}
{{- range $name, $source := include "flockear.folders" . | fromYaml }}
- {{ set $source "name" $name | toJson }}
{{- end }}
{{- end }}
