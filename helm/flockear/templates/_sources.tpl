{{/* Of an array's source, as flockear_services.ingest.sources reads it: device, url, sdp, or nothing that a pod can open. */}}
{{- define "flockear.sourceKind" -}}
{{- if regexMatch `^(alsa:.+|(hw|plughw|dsnoop|sysdefault|default):.+|default)$` (trim .) }}device
{{- else if regexMatch `^(\w+://|\$\{\w+\})` (trim .) }}url
{{- else if regexMatch `(?i)^(\w[\w.-]*/)*\w[\w.-]*\.sdp$` (trim .) }}sdp
{{- end }}
{{- end }}

{{/* Takes ($, array). Where its packets are sent, as `ports` and `multicast`. It has no ports if ingest dials out. */}}
{{- define "flockear.udp" -}}
{{- $array := last . -}}
{{- $source := trim $array.source -}}
{{- $ports := list -}}
{{- $multicast := false -}}
{{- $group := `((22[4-9]|23\d)\.\d|\[?(?i:ff[0-9a-f]{2}):)` -}}
{{- if eq (include "flockear.sourceKind" $source) "sdp" -}}
{{- $text := get (first .).Values.ingest.sdp (base $source) -}}
{{- range regexFindAll `(?m)^m=audio +\d+` $text -1 }}{{ $ports = append $ports (regexFind `\d+` .) }}{{ end -}}
{{- if not $ports -}}
{{- fail (printf "array %s: put the text of its SDP file, with its `m=audio PORT` line, in ingest.sdp under the key %s" $array.id (base $source)) -}}
{{- end -}}
{{- $multicast = regexMatch (printf `(?m)^c=IN IP[46] %s` $group) $text -}}
{{- else if regexMatch `(?i)^(udp|rtp)://` $source -}}
{{- $ports = regexFind `^\w+://[^/?]*:\d+` $source | regexFind `\d+$` | list | compact -}}
{{- $multicast = regexMatch (printf `^\w+://@?%s` $group) $source -}}
{{- if not $ports }}{{ fail (printf "array %s: write its source's UDP port as a number, so that the chart can open it" $array.id) }}{{ end -}}
{{- end -}}
{{ dict "ports" $ports "multicast" $multicast | toJson }}
{{- end }}

{{/*
The ingest pods, each with its `arrays`, `node`, `kind`, UDP `ports`, `multicast` and `sdp` texts. Arrays with one source
share a pod, since a card or port can be opened only once. So do a node's multicast streams, which use its own network.
*/}}
{{- define "flockear.ingests" -}}
{{- $pods := dict -}}
{{- $seen := dict -}}
{{- $taken := dict -}}
{{- range (include "flockear.farm" . | fromYaml).houses }}{{ range .aisles }}{{ range $array := .arrays }}

{{- if hasKey $seen .id }}{{ fail (printf "array id %s appears twice; make each one different" .id) }}{{ end }}
{{- $_ := set $seen .id true }}
{{- $kind := include "flockear.sourceKind" .source }}
{{- if not $kind }}
{{- fail (printf "array %s: a pod has no recordings to read; make its source a URL, an SDP file, or a sound card such as hw:CARD=Array" .id) }}
{{- end }}
{{- if eq $kind "url" }}{{ include "flockear.refuseSecret" . }}{{ end }}
{{- if and (eq $kind "device") (not .node) }}
{{- fail (printf "array %s: its source is a sound card; add `node:` with the name of the machine that has it" .id) }}
{{- end }}
{{- $udp := include "flockear.udp" (list $ .) | fromJson }}
{{- if and $udp.ports (not .node) }}
{{- fail (printf "array %s: its source sends UDP packets; add `node:` with the name of the machine that receives them" .id) }}
{{- end }}

{{- $key := printf "%s %s" (.node | default "") ($udp.multicast | ternary "multicast" (trim .source | trimPrefix "alsa:")) }}
{{- range $udp.ports }}
{{- $port := printf "%s %s" $array.node . }}
{{- if ne (get $taken $port | default $key) $key }}
{{- fail (printf "array %s: another source sends to UDP port %s of its node; give each stream a port of its own" $array.id .) }}
{{- end }}
{{- $_ := set $taken $port $key }}
{{- end }}
{{- $pod := get $pods $key | default (dict "arrays" list "ports" list "sdp" dict "node" .node "kind" $kind "multicast" $udp.multicast) }}
{{- if eq $kind "sdp" }}{{ $_ := set $pod.sdp (trim .source) (get $.Values.ingest.sdp (trim .source | base)) }}{{ end }}
{{- $_ := set $pod "arrays" (append $pod.arrays .) }}
{{- $_ := set $pod "ports" (concat $pod.ports $udp.ports | uniq) }}
{{- $_ := set $pods $key $pod }}

{{- end }}{{ end }}{{ end -}}
{{ toJson $pods }}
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
