{{/* The farm file: the farm's keys among the values, or else the simulated aisle. */}}
{{- define "flockear.farm" -}}
{{- if .Values.houses -}}
{{ pick .Values "timezone" "false_alarms_per_house_month" "houses" | toYaml }}
{{- else -}}
{{ .Files.Get "config/demo-farm.yaml" | replace "//simulator:" (printf "//%s-simulator:" .Release.Name) }}
{{- end -}}
{{- end }}
