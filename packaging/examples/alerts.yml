# Prometheus alert rules for ibfmd, scraped as the job "ibfm".
groups:
  - name: ibfm
    rules:
      - alert: IbfmDown
        expr: up{job="ibfm"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "ibfmd on {{ $labels.instance }} does not answer"
      - alert: IbfmFailing
        expr: ibfm_verdict{verdict="failing"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "the fabric is failing; see ibfm status on {{ $labels.instance }}"
      - alert: IbfmNotHealthy
        expr: ibfm_verdict{verdict="healthy"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "the fabric is not known to be healthy; see ibfm status on {{ $labels.instance }}"
      - alert: IbfmLosesMads
        expr: rate(ibfm_mads_retried_total[10m]) / rate(ibfm_mads_sent_total[10m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the management packets from {{ $labels.instance }} are lost"
      - alert: InfinibandSymbolErrors
        expr: >
          (increase(infiniband_switch_port_symbol_error_total[1h]) > 100)
          * on (instance, guid, port) group_left (switch, uplink) infiniband_switch_uplink_info
        labels: {severity: warning}
        annotations:
          summary: "Errors on {{ $labels.switch }} port {{ $labels.port }}, to {{ $labels.uplink }}"
      - alert: InfinibandDiscards
        expr: >
          (rate(infiniband_switch_port_transmit_discards_total[10m]) > 1)
          * on (instance, guid, port) group_left (switch, uplink) infiniband_switch_uplink_info
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.switch }} port {{ $labels.port }} drops packets for {{ $labels.uplink }}"
