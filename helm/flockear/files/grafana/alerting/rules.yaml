# Written by `python -m deploy.monitoring.generate`; edit deploy/monitoring instead.
apiVersion: 1
groups:
- orgId: 1
  name: flockear
  folder: FlockEar
  interval: 10s
  rules:
  - uid: flockear-coughincident
    title: CoughIncident
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (house, incident, origin, since, link, stage) (max_over_time(flockear_incident_open_timestamp_seconds[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
        instant: true
        range: false
    - refId: aisles
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: aisles
        expr: max by (house, incident, origin, since, link) (last_over_time(flockear_incident_aisles[1h]))
        instant: true
        range: false
    - refId: cages
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: cages
        expr: max by (house, incident, origin, since, link) (last_over_time(flockear_incident_cages[1h]))
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
      app: flockear
    annotations:
      summary: Coughing at {{ $labels.origin }}{{ if ne $labels.stage "0" }} has grown{{ end }}
      description: 'It began at {{ $labels.since }}, and now takes in {{ printf "%.0f" $values.aisles.Value }} aisle(s) and {{ printf "%.0f" $values.cages.Value }} named cage(s). Listen: {{ $labels.link }}'
      console: '{{ $labels.link }}'
      runbook: docs/runbook.md#coughincident
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 120h
      group_by:
      - alertname
      - grafana_folder
      - incident
  - uid: flockear-cagecoughspike
    title: CageCoughSpike
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (house, aisle, cage, stretch, since, link, incident) (max_over_time(flockear_spike_open_timestamp_seconds{scope="cage"}[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
        instant: true
        range: false
    - refId: bouts
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: bouts
        expr: max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_bouts[1h]))
        instant: true
        range: false
    - refId: expected
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: expected
        expr: max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_expected_bouts[1h]))
        instant: true
        range: false
    - refId: cages
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: cages
        expr: max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_cages[1h]))
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
      app: flockear
      detail: 'true'
    annotations:
      summary: Coughing at cage {{ $labels.cage }}
      description: '{{ printf "%.0f" $values.bouts.Value }} bouts against {{ printf "%.2f" $values.expected.Value }} expected since {{ $labels.since }}, in {{ printf "%.0f" $values.cages.Value }} cage(s) at {{ $labels.cage }}. Listen: {{ $labels.link }}'
      console: '{{ $labels.link }}'
      runbook: docs/runbook.md#cagecoughspike
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
      mute_time_intervals:
      - flockear-always
  - uid: flockear-stretchcoughspike
    title: StretchCoughSpike
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (house, aisle, cage, stretch, since, link, incident) (max_over_time(flockear_spike_open_timestamp_seconds{scope="stretch"}[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
        instant: true
        range: false
    - refId: bouts
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: bouts
        expr: max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_bouts[1h]))
        instant: true
        range: false
    - refId: expected
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: expected
        expr: max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_expected_bouts[1h]))
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
      app: flockear
      detail: 'true'
    annotations:
      summary: Coughing in {{ $labels.house }}/{{ $labels.aisle }}, {{ $labels.stretch }} along
      description: '{{ printf "%.0f" $values.bouts.Value }} bouts against {{ printf "%.2f" $values.expected.Value }} expected since {{ $labels.since }}. The cage cannot be told. Listen: {{ $labels.link }}'
      console: '{{ $labels.link }}'
      runbook: docs/runbook.md#stretchcoughspike
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
      mute_time_intervals:
      - flockear-always
  - uid: flockear-housecoughrising
    title: HouseCoughRising
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (house, aisle, cage, stretch, since, link, incident) (max_over_time(flockear_spike_open_timestamp_seconds{scope="house"}[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
        instant: true
        range: false
    - refId: bouts
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: bouts
        expr: max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_bouts[1h]))
        instant: true
        range: false
    - refId: expected
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: expected
        expr: max by (house, aisle, cage, stretch, since, link, incident) (last_over_time(flockear_spike_expected_bouts[1h]))
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
      app: flockear
      detail: 'true'
    annotations:
      summary: Coughing is rising in house {{ $labels.house }}{{ if $labels.aisle }}, aisle {{ $labels.aisle }}{{ end }}
      description: '{{ printf "%.0f" $values.bouts.Value }} bouts against {{ printf "%.0f" $values.expected.Value }} expected since {{ $labels.since }}, in house {{ $labels.house }}{{ if $labels.aisle }}, aisle {{ $labels.aisle }}{{ end }}. Listen: {{ $labels.link }}'
      console: '{{ $labels.link }}'
      runbook: docs/runbook.md#housecoughrising
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
      mute_time_intervals:
      - flockear-always
  - uid: flockear-behaviorshift
    title: BehaviorShift
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (house, aisle, behavior, since) (max_over_time(flockear_shift_open_timestamp_seconds[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
        instant: true
        range: false
    - refId: calls
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: calls
        expr: max by (house, aisle, behavior, since) (last_over_time(flockear_shift_calls[1h]))
        instant: true
        range: false
    - refId: expected
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: expected
        expr: max by (house, aisle, behavior, since) (last_over_time(flockear_shift_expected_calls[1h]))
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: The calls in {{ $labels.house }}/{{ $labels.aisle }} have changed
      description: '{{ printf "%.0f" $values.calls.Value }} calls ({{ $labels.behavior }}) lately against {{ printf "%.0f" $values.expected.Value }} expected for the time of day. It began at {{ $labels.since }}.'
      runbook: docs/runbook.md#behaviorshift
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 120h
      group_by:
      - alertname
      - grafana_folder
      - house
      - aisle
      - since
  - uid: flockear-hensinemptyhouse
    title: HensInEmptyHouse
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (house, since) (max_over_time(flockear_hens_heard_timestamp_seconds[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
      app: flockear
    annotations:
      summary: Hens are heard in house {{ $labels.house }}, which is marked empty
      description: They have been heard since {{ $labels.since }}. No spike is raised there until the diary has their placement.
      runbook: docs/runbook.md#hensinemptyhouse
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-hearinglow
    title: HearingLow
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (house, aisle, array) (max_over_time(flockear_deafness_open_timestamp_seconds[1h])) >= scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[1h])))
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 120s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Array {{ $labels.array }} hears far less than it should
      description: Audio arrives from {{ $labels.house }}/{{ $labels.aisle }}, but most coughs there would be missed. Its silence is not good news.
      runbook: docs/runbook.md#hearinglow
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-arraynotlistening
    title: ArrayNotListening
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: min by (house, aisle, array) (timestamp(flockear_array_last_arrival_timestamp_seconds) - flockear_array_last_arrival_timestamp_seconds) > 35
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 40s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Array {{ $labels.array }} is not being heard
      description: No audio from {{ $labels.array }} in {{ $labels.house }}/{{ $labels.aisle }} is being counted, so its cages cannot raise a spike.
      runbook: docs/runbook.md#arraynotlistening
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-microphonefaulty
    title: MicrophoneFaulty
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (house, aisle, array, channel, fault) (count_over_time(flockear_microphone_fault[10m]) / ignoring (channel, fault) group_left count_over_time(flockear_array_last_arrival_timestamp_seconds[10m])) > 0.5
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 120s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Channel {{ $labels.channel }} of array {{ $labels.array }} is {{ $labels.fault }}
      description: It has been {{ $labels.fault }} for most of the last ten minutes, so cages in {{ $labels.house }}/{{ $labels.aisle }} are named less surely.
      runbook: docs/runbook.md#microphonefaulty
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-arraymiswired
    title: ArrayMiswired
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (house, aisle, array, kind, channels) (flockear_array_wiring_fault) == 1
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: 'Array {{ $labels.array }}: channels {{ $labels.channels }} are {{ $labels.kind }}'
      description: Until that is mended, coughs near those microphones in {{ $labels.house }}/{{ $labels.aisle }} get only a stretch or the aisle.
      runbook: docs/runbook.md#arraymiswired
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-arrayclockwrong
    title: ArrayClockWrong
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (array) (abs(flockear_array_clock_error_seconds) or abs(flockear_ingest_clock_offset_seconds) > 10)
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 60s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: The clock of array {{ $labels.array }} is wrong
      description: Set the clock of the machine that {{ $labels.array }} is plugged into. Audio that is dated wrongly raises no spike.
      runbook: docs/runbook.md#arrayclockwrong
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-duplicateingest
    title: DuplicateIngest
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (house, aisle, array) (flockear_array_duplicated)
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Two ingests are sending array {{ $labels.array }}
      description: Its coughs are counted once, but the work is done twice. Stop one of the two.
      runbook: docs/runbook.md#duplicateingest
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-audioabouttobelost
    title: AudioAboutToBeLost
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (buffer) (label_replace(flockear_audio_unread_ratio >= 0.4, "buffer", "the $1 topic", "topic", "(.*)") or label_replace(flockear_ingest_spool_ratio > 0.5, "buffer", "the spool of $1", "array", "(.*)"))
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 120s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
      app: flockear
    annotations:
      summary: Audio is piling up in {{ $labels.buffer }}
      description: The oldest audio is deleted unheard once {{ $labels.buffer }} is full. Check Kafka and the classifiers.
      runbook: docs/runbook.md#audioabouttobelost
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-messagesundelivered
    title: MessagesUndelivered
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max(flockear_console_undelivered_messages) > 0
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 1800s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: The console cannot deliver its messages
      description: For half an hour, an address given to the console has refused its messages or has not answered.
      runbook: docs/runbook.md#messagesundelivered
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-pipelinestalled
    title: PipelineStalled
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (stage) (label_replace(absent(flockear_redis_up == 1), "stage", "alerting", "", "") or label_replace(time() - max(flockear_last_evaluation_timestamp_seconds) > 120, "stage", "alerting", "", "") or label_replace(sum(rate(flockear_ingest_audio_seconds_total[3m])) > 0 unless sum(rate(flockear_array_heard_seconds_total[3m])) > 0 and on () flockear_redis_up == 1, "stage", "classifier", "", "") or label_replace(sum(rate(flockear_sounds_total{label="cough"}[3m])) > 0 unless sum(rate(flockear_located_total[3m])) > 0, "stage", "localizer", "", ""))
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 120s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
      app: flockear
    annotations:
      summary: The pipeline has stalled at the {{ $labels.stage }} stage
      description: No spike can be raised until the {{ $labels.stage }} service, Kafka and Redis are all working.
      runbook: docs/runbook.md#pipelinestalled
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-consumerlagging
    title: ConsumerLagging
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: max by (topic) (flockear_consumer_lag_seconds) > 120
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 600s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Messages on {{ $labels.topic }} are waiting
      description: For ten minutes, messages on the {{ $labels.topic }} topic have waited over two minutes each. Spikes come as late.
      runbook: docs/runbook.md#consumerlagging
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-deadletters
    title: DeadLetters
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: sum by (topic) (increase(flockear_dead_letters_total[1h])) > 0
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
      app: flockear
    annotations:
      summary: Messages were set aside on {{ $labels.topic }}
      description: 'Within the last hour a service moved messages to the {{ $labels.topic }} topic. Run: flockear dead-letters list'
      runbook: docs/runbook.md#deadletters
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
  - uid: flockear-flockearheartbeat
    title: FlockEarHeartbeat
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: vector(1)
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 0s
    noDataState: OK
    execErrState: OK
    labels:
      severity: none
      app: flockear
    annotations:
      summary: FlockEar's alerts are being evaluated
      description: This always fires. Send it to a service that tells you when it stops.
      runbook: docs/runbook.md#flockearheartbeat
    notification_settings:
      receiver: flockear-heartbeat
      group_interval: 1m
      repeat_interval: 5m
  - uid: flockear-prometheusdown
    title: PrometheusDown
    condition: firing
    data:
    - refId: found
      datasourceUid: flockear-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: found
        expr: vector(0) > 0
        instant: true
        range: false
    - refId: firing
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: firing
        type: math
        expression: is_number($found)
    for: 120s
    noDataState: OK
    execErrState: Alerting
    labels:
      severity: critical
      app: flockear
    annotations:
      summary: Grafana cannot reach Prometheus
      description: No other alert can be raised or resolved here until Prometheus answers. The console still shows incidents.
      runbook: docs/runbook.md#prometheusdown
    notification_settings:
      receiver: flockear
      group_wait: 10s
      repeat_interval: 24h
