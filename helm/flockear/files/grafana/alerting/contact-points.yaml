# Written by `python -m deploy.monitoring.generate`; edit deploy/monitoring instead.
apiVersion: 1
contactPoints:
- orgId: 1
  name: flockear
  receivers:
  - uid: flockear
    type: $FLOCKEAR_NOTIFY_TYPE
    settings:
      url: $FLOCKEAR_NOTIFY_TO
      addresses: $FLOCKEAR_NOTIFY_ADDRESSES
    disableResolveMessage: false
- orgId: 1
  name: flockear-heartbeat
  receivers:
  - uid: flockear-heartbeat
    type: webhook
    settings:
      url: $FLOCKEAR_HEARTBEAT_URL
    disableResolveMessage: true
muteTimes:
- orgId: 1
  name: flockear-always
  time_intervals:
  - weekdays:
    - sunday:saturday
