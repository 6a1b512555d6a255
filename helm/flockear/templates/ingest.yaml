{{- $settings := .Values.ingest }}
{{- $service := list $ "ingest" }}
{{- range include "flockear.ingests" . | fromJson }}
{{- $kind := .kind }}
{{- $id := (first .arrays).id }}
{{- $ids := list }}
{{- $sources := "" }}
{{- range .arrays }}{{ $ids = append $ids .id }}{{ $sources = cat $sources .source }}{{ end }}
{{- $plugin := and (eq $kind "device") $settings.soundCard.resource }}
{{- $privileged := and (eq $kind "device") (not $plugin) }}

{{- /* An id may be longer than a StatefulSet's name, and may hold what a name cannot. */}}
{{- $room := sub 52 (len $.Release.Name | add1) | int }}
{{- $name := printf "ingest-%s" $id }}
{{- if or (gt (len $name) $room) (not (regexMatch "^[a-z0-9-]*[a-z0-9]$" $name)) }}
{{- $name = printf "%s-%s" (lower $name | replace "_" "-" | trunc (sub $room 9 | int)) (sha256sum $id | trunc 8) }}
{{- end }}
{{- /* A local volume cannot follow an array to another node, so each node gets a new spool. */}}
{{- $spool := .node | empty | ternary $name (printf "%s-%s" $name (toString .node | sha256sum | trunc 8)) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "flockear.metadata" (list $ "ingest" $spool) | nindent 2 }}
{{ include "flockear.claimSpec" (list $ (printf "%dMi" (add $settings.spoolMiB (div $settings.spoolMiB 4) 64))) }}
---
{{- /* Only its own entries restart it, so that a change elsewhere on the farm costs its arrays no audio. */}}
{{ include "flockear.workload" (dict
  "root" $ "component" "ingest" "name" $name "settings" $settings "node" .node "restartOn" (toJson .)
  "groups" (eq $kind "device" | ternary (list $settings.soundCard.group) list)) }}
      {{- if .multicast }}
      hostNetwork: true {{- /* a pod's own network gets no multicast */}}
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      containers:
        - {{ include "flockear.container" $service | indent 10 | trim }}
            {{- range .ports }}
            - {containerPort: {{ int . }}, hostPort: {{ int . }}, protocol: UDP}
            {{- end }}
          {{- if $privileged }}
          securityContext: {privileged: true, readOnlyRootFilesystem: true} {{- /* nothing less may open a host's device */}}
          {{- else }}
          {{- include "flockear.confined" . | nindent 10 }}
          {{- end }}
          {{- $resources := deepCopy $settings.resources }}
          {{- with $plugin }}{{ $resources = merge $resources (dict "limits" (dict . 1)) }}{{ end }}
          resources: {{ toJson $resources }}
          env:
            {{- include "flockear.env" $service | nindent 12 }}
            - {name: FLOCKEAR_ARRAY, value: {{ join " " $ids | quote }}}
            - {name: FLOCKEAR_SPOOL, value: /var/lib/flockear/spool}
            - {name: FLOCKEAR_SPOOL_MIB, value: "{{ int $settings.spoolMiB }}"}
            {{- range regexFindAll `\$\{\w+\}` $sources -1 | uniq }}
            {{- $variable := trimAll "${}" . | quote }}
            - {name: {{ $variable }}, valueFrom: {secretKeyRef: {name: {{ quote $settings.sourcesSecret }}, key: {{ $variable }}}}}
            {{- end }}
          volumeMounts:
            {{- include "flockear.mounts" $service | nindent 12 }}
            - {name: data, mountPath: /var/lib/flockear}
            {{- if $privileged }}
            - {name: cards, mountPath: /dev/snd}
            {{- end }}
      volumes:
        {{- include "flockear.volumes" (list $ (keys .sdp | sortAlpha) "ingest") | nindent 8 }}
        - {name: data, persistentVolumeClaim: {claimName: {{ $.Release.Name }}-{{ $spool }}}}
        {{- if $privileged }}
        - {name: cards, hostPath: {path: /dev/snd, type: Directory}}
        {{- end }}
{{- end }}
