# Written by `python -m deploy.monitoring.generate`; edit deploy/monitoring instead.
groups:
- name: flockear
  interval: 5s
  rules:
  - alert: CoughIncident
    expr: max by (house, incident, origin, since, link, stage) (max_over_time(flockear_incident_open_timestamp_seconds[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
    labels:
      severity: critical
      app: flockear
    annotations:
      summary: Coughing at {{ $labels.origin }}{{ if ne $labels.stage "0" }} has grown{{ end }}
      description: 'It began at {{ $labels.since }}, and now takes in {{ with printf `max by (house, incident, origin, since, link) (last_over_time(flockear_incident_aisles{house=%q,incident=%q,origin=%q,since=%q,link=%q}[1h]))` $labels.house $labels.incident $labels.origin $labels.since $labels.link | query }}{{ . | first | value | printf "%.0f" }}{{ end }} aisle(s) and {{ with printf `max by (house, incident, origin, since, link) (last_over_time(flockear_incident_cages{house=%q,incident=%q,origin=%q,since=%q,link=%q}[1h]))` $labels.house $labels.incident $labels.origin $labels.since $labels.link | query }}{{ . | first | value | printf "%.0f" }}{{ end }} named cage(s). Listen: {{ $labels.link }}'
      console: '{{ $labels.link }}'
      runbook: docs/runbook.md#coughincident
  - alert: CageCoughSpike
    expr: max by (house, aisle, cage, stretch, since, link, incident) (max_over_time(flockear_spike_open_timestamp_seconds{scope="cage"}[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
    labels:
      severity: critical
      app: flockear
      detail: 'true'
    annotations:
      summary: Coughing at cage {{ $labels.cage }}
      description: '{{ with printf `max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_bouts{house=%q,aisle=%q,cage=%q,stretch=%q,since=%q,link=%q,incident=%q}[1h]))` $labels.house $labels.aisle $labels.cage $labels.stretch $labels.since $labels.link $labels.incident | query }}{{ . | first | value | printf "%.0f" }}{{ end }} bouts against {{ with printf `max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_expected_bouts{house=%q,aisle=%q,cage=%q,stretch=%q,since=%q,link=%q,incident=%q}[1h]))` $labels.house $labels.aisle $labels.cage $labels.stretch $labels.since $labels.link $labels.incident | query }}{{ . | first | value | printf "%.2f" }}{{ end }} expected since {{ $labels.since }}, in {{ with printf `max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_cages{house=%q,aisle=%q,cage=%q,stretch=%q,since=%q,link=%q,incident=%q}[1h]))` $labels.house $labels.aisle $labels.cage $labels.stretch $labels.since $labels.link $labels.incident | query }}{{ . | first | value | printf "%.0f" }}{{ end }} cage(s) at {{ $labels.cage }}. Listen: {{ $labels.link }}'
      console: '{{ $labels.link }}'
      runbook: docs/runbook.md#cagecoughspike
  - alert: StretchCoughSpike
    expr: max by (house, aisle, cage, stretch, since, link, incident) (max_over_time(flockear_spike_open_timestamp_seconds{scope="stretch"}[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
    labels:
      severity: critical
      app: flockear
      detail: 'true'
    annotations:
      summary: Coughing in {{ $labels.house }}/{{ $labels.aisle }}, {{ $labels.stretch }} along
      description: '{{ with printf `max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_bouts{house=%q,aisle=%q,cage=%q,stretch=%q,since=%q,link=%q,incident=%q}[1h]))` $labels.house $labels.aisle $labels.cage $labels.stretch $labels.since $labels.link $labels.incident | query }}{{ . | first | value | printf "%.0f" }}{{ end }} bouts against {{ with printf `max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_expected_bouts{house=%q,aisle=%q,cage=%q,stretch=%q,since=%q,link=%q,incident=%q}[1h]))` $labels.house $labels.aisle $labels.cage $labels.stretch $labels.since $labels.link $labels.incident | query }}{{ . | first | value | printf "%.2f" }}{{ end }} expected since {{ $labels.since }}. The cage cannot be told. Listen: {{ $labels.link }}'
      console: '{{ $labels.link }}'
      runbook: docs/runbook.md#stretchcoughspike
  - alert: HouseCoughRising
    expr: max by (house, aisle, cage, stretch, since, link, incident) (max_over_time(flockear_spike_open_timestamp_seconds{scope="house"}[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
    labels:
      severity: critical
      app: flockear
      detail: 'true'
    annotations:
      summary: Coughing is rising in house {{ $labels.house }}{{ if $labels.aisle }}, aisle {{ $labels.aisle }}{{ end }}
      description: '{{ with printf `max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_bouts{house=%q,aisle=%q,cage=%q,stretch=%q,since=%q,link=%q,incident=%q}[1h]))` $labels.house $labels.aisle $labels.cage $labels.stretch $labels.since $labels.link $labels.incident | query }}{{ . | first | value | printf "%.0f" }}{{ end }} bouts against {{ with printf `max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_expected_bouts{house=%q,aisle=%q,cage=%q,stretch=%q,since=%q,link=%q,incident=%q}[1h]))` $labels.house $labels.aisle $labels.cage $labels.stretch $labels.since $labels.link $labels.incident | query }}{{ . | first | value | printf "%.0f" }}{{ end }} expected since {{ $labels.since }}, in house {{ $labels.house }}{{ if $labels.aisle }}, aisle {{ $labels.aisle }}{{ end }}. Listen: {{ $labels.link }}'
      console: '{{ $labels.link }}'
      runbook: docs/runbook.md#housecoughrising
  - alert: BehaviorShift
    expr: max by (house, aisle, behavior, since) (max_over_time(flockear_shift_open_timestamp_seconds[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: The calls in {{ $labels.house }}/{{ $labels.aisle }} have changed
      description: '{{ with printf `max by (house, aisle, behavior, since) (last_over_time(flockear_shift_calls{house=%q,aisle=%q,behavior=%q,since=%q}[1h]))` $labels.house $labels.aisle $labels.behavior $labels.since | query }}{{ . | first | value | printf "%.0f" }}{{ end }} calls ({{ $labels.behavior }}) lately against {{ with printf `max by (house, aisle, behavior, since) (last_over_time(flockear_shift_expected_calls{house=%q,aisle=%q,behavior=%q,since=%q}[1h]))` $labels.house $labels.aisle $labels.behavior $labels.since | query }}{{ . | first | value | printf "%.0f" }}{{ end }} expected for the time of day. It began at {{ $labels.since }}.'
      runbook: docs/runbook.md#behaviorshift
  - alert: HensInEmptyHouse
    expr: max by (house, since) (max_over_time(flockear_hens_heard_timestamp_seconds[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
    labels:
      severity: critical
      app: flockear
    annotations:
      summary: Hens are heard in house {{ $labels.house }}, which is marked empty
      description: They have been heard since {{ $labels.since }}. No spike is raised there until the diary has their placement.
      runbook: docs/runbook.md#hensinemptyhouse
  - alert: HearingLow
    expr: max by (house, aisle, array) (max_over_time(flockear_deafness_open_timestamp_seconds[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
    for: 120s
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Array {{ $labels.array }} hears far less than it should
      description: Audio arrives from {{ $labels.house }}/{{ $labels.aisle }}, but most coughs there would be missed. Its silence is not good news.
      runbook: docs/runbook.md#hearinglow
  - alert: ArrayNotListening
    expr: min by (house, aisle, array) (timestamp(flockear_array_last_arrival_timestamp_seconds) - flockear_array_last_arrival_timestamp_seconds) > 35
    for: 40s
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Array {{ $labels.array }} is not being heard
      description: No audio from {{ $labels.array }} in {{ $labels.house }}/{{ $labels.aisle }} is being counted, so its cages cannot raise a spike.
      runbook: docs/runbook.md#arraynotlistening
  - alert: MicrophoneFaulty
    expr: max by (house, aisle, array, channel, fault) (count_over_time(flockear_microphone_fault[10m]) / ignoring (channel, fault) group_left count_over_time(flockear_array_last_arrival_timestamp_seconds[10m])) > 0.5
    for: 120s
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Channel {{ $labels.channel }} of array {{ $labels.array }} is {{ $labels.fault }}
      description: It has been {{ $labels.fault }} for most of the last ten minutes, so cages in {{ $labels.house }}/{{ $labels.aisle }} are named less surely.
      runbook: docs/runbook.md#microphonefaulty
  - alert: ArrayMiswired
    expr: max by (house, aisle, array, kind, channels) (flockear_array_wiring_fault) == 1
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: 'Array {{ $labels.array }}: channels {{ $labels.channels }} are {{ $labels.kind }}'
      description: Until that is mended, coughs near those microphones in {{ $labels.house }}/{{ $labels.aisle }} get only a stretch or the aisle.
      runbook: docs/runbook.md#arraymiswired
  - alert: ArrayClockWrong
    expr: max by (array) (abs(flockear_array_clock_error_seconds) or abs(flockear_ingest_clock_offset_seconds) > 10)
    for: 60s
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: The clock of array {{ $labels.array }} is wrong
      description: Set the clock of the machine that {{ $labels.array }} is plugged into. Audio that is dated wrongly raises no spike.
      runbook: docs/runbook.md#arrayclockwrong
  - alert: DuplicateIngest
    expr: max by (house, aisle, array) (flockear_array_duplicated)
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Two ingests are sending array {{ $labels.array }}
      description: Its coughs are counted once, but the work is done twice. Stop one of the two.
      runbook: docs/runbook.md#duplicateingest
  - alert: AudioAboutToBeLost
    expr: max by (buffer) (label_replace(flockear_audio_unread_ratio >= 0.4, "buffer", "the $1 topic", "topic", "(.*)") or label_replace(flockear_ingest_spool_ratio > 0.5, "buffer", "the spool of $1", "array", "(.*)"))
    for: 120s
    labels:
      severity: critical
      app: flockear
    annotations:
      summary: Audio is piling up in {{ $labels.buffer }}
      description: The oldest audio is deleted unheard once {{ $labels.buffer }} is full. Check Kafka and the classifiers.
      runbook: docs/runbook.md#audioabouttobelost
  - alert: MessagesUndelivered
    expr: max(flockear_console_undelivered_messages) > 0
    for: 1800s
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: The console cannot deliver its messages
      description: For half an hour, an address given to the console has refused its messages or has not answered.
      runbook: docs/runbook.md#messagesundelivered
  - alert: PipelineStalled
    expr: max by (stage) (label_replace(absent(flockear_redis_up == 1), "stage", "alerting", "", "") or label_replace(time() - max(flockear_last_evaluation_timestamp_seconds) > 120, "stage", "alerting", "", "") or label_replace(sum(rate(flockear_ingest_audio_seconds_total[3m])) > 0 unless sum(rate(flockear_array_heard_seconds_total[3m])) > 0 and on () flockear_redis_up == 1, "stage", "classifier", "", "") or label_replace(sum(rate(flockear_sounds_total{label="cough"}[3m])) > 0 unless sum(rate(flockear_located_total[3m])) > 0, "stage", "localizer", "", ""))
    for: 120s
    labels:
      severity: critical
      app: flockear
    annotations:
      summary: The pipeline has stalled at the {{ $labels.stage }} stage
      description: No spike can be raised until the {{ $labels.stage }} service, Kafka and Redis are all working.
      runbook: docs/runbook.md#pipelinestalled
  - alert: ConsumerLagging
    expr: max by (topic) (flockear_consumer_lag_seconds) > 120
    for: 600s
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Messages on {{ $labels.topic }} are waiting
      description: For ten minutes, messages on the {{ $labels.topic }} topic have waited over two minutes each. Spikes come as late.
      runbook: docs/runbook.md#consumerlagging
  - alert: DeadLetters
    expr: sum by (topic) (increase(flockear_dead_letters_total[1h])) > 0
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Messages were set aside on {{ $labels.topic }}
      description: 'Within the last hour a service moved messages to the {{ $labels.topic }} topic. Run: flockear dead-letters list'
      runbook: docs/runbook.md#deadletters
  - alert: FlockEarHeartbeat
    expr: vector(1)
    labels:
      severity: none
      app: flockear
    annotations:
      summary: FlockEar's alerts are being evaluated
      description: This always fires. Send it to a service that tells you when it stops.
      runbook: docs/runbook.md#flockearheartbeat
