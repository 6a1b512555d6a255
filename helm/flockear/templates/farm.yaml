apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "flockear.metadata" (list $ "" "farm") | nindent 2 }}
data:
  farm.yaml: |
    {{- include "flockear.farm" . | nindent 4 }}
  {{- range $name, $text := .Values.ingest.sdp }}
  {{ quote $name }}: {{ toJson $text }}
  {{- end }}
