{{/* The farm file: the farm's keys among the values, or else the simulated aisle. */}}
{{- define "flockear.farm" -}}
{{- if .Values.houses -}}
{{ pick .Values "timezone" "false_alarms_per_house_month" "houses" | toYaml }}
{{- else -}}
{{ .Files.Get "config/demo-farm.yaml" | replace "//simulator:" (printf "//%s-simulator:" .Release.Name) }}
{{- end -}}
{{- end }}

{{/* Of an array's source, as flockear_services.ingest.sources reads it: device, url, or nothing that a pod can open. */}}
{{- define "flockear.sourceKind" -}}
{{- if regexMatch `^(alsa:.+|(hw|plughw|dsnoop|sysdefault|default):.+|default)$` (trim .) }}device
{{- else if regexMatch `^(\w+://|\$\{\w+\})` (trim .) }}url
{{- end }}
{{- end }}

{{/*
Stops on an array whose source would put a secret in the ConfigMap. With its variables taken out, a source may have no
password or bare token before an @, no value for a name like a secret's, and no long run of letters and digits in its path.
*/}}
{{- define "flockear.refuseSecret" -}}
{{- $text := regexReplaceAll `\$\{\w+\}` (trim .source) "" -}}
{{- $login := and (contains "@" $text) (not (regexMatch `^\w+://([^/:@]*:)?@[^@]*$` $text)) -}}
{{- $named := regexMatch `(?i)(pass|pwd|token|key|secret|auth|sig|cred|jwt)[\w-]*=[^&;/#]` $text -}}
{{- $path := regexReplaceAll `^\w+://[^/?]*` $text "" -}}
{{- $random := regexMatch `(?i)[a-z0-9]{16}|[0-9a-f-]{32}` $path -}}
{{- if or $login $named $random -}}
{{- fail (printf "array %s: its source seems to hold a password or token. Write ${NAME} in its place, and put NAME in the Secret that ingest.sourcesSecret names" .id) -}}
{{- end -}}
{{- end }}
