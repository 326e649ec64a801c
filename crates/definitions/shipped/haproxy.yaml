description: Sessions, queues and responses of each backend of HAProxy, from its built-in Prometheus exporter.
url: http://127.0.0.1:8404/metrics
hint: give HAProxy a frontend at that address with `http-request use-service prometheus-exporter`
format: prometheus
# With `?scope=backend`, the page has only the second.
expect: exists($.haproxy_process_nbthread) or exists($.haproxy_backend_current_sessions)
integers: true

# Each name on the page is a list of series, and a series is its labels and its `value`. There may be no backend.
each:
  - in: $.haproxy_backend_current_sessions[*]?
    labels: &backend { proxy: .proxy }
    gauges: { sessions: .value }
  - in: $.haproxy_backend_sessions_total[*]?
    labels: *backend
    counters: { new_sessions: .value }
  - in: $.haproxy_backend_current_queue[*]?
    labels: *backend
    gauges: { queued: .value }
  - in: $.haproxy_backend_queue_time_average_seconds[*]?
    labels: *backend
    gauges: { queue_milliseconds: .value * 1000 }
  - in: $.haproxy_backend_response_time_average_seconds[*]?
    labels: *backend
    gauges: { response_milliseconds: .value * 1000 }
  - in: $.haproxy_backend_bytes_in_total[*]?
    labels: *backend
    counters: { bytes_in: .value }
  - in: $.haproxy_backend_bytes_out_total[*]?
    labels: *backend
    counters: { bytes_out: .value }
  # A backend in TCP mode has none of these.
  - in: $.haproxy_backend_http_responses_total[*]?
    labels: { proxy: .proxy, code: .code }
    counters: { responses: .value }

charts:
  - context: backend_current_sessions
    title: Open sessions of each backend
    units: sessions
    family: backend sessions
    dimensions:
      - { selector: sessions, name_from_label: proxy }
  - context: backend_sessions
    title: New sessions of each backend
    units: sessions/s
    family: backend sessions
    dimensions:
      - { selector: new_sessions, name_from_label: proxy }
  - context: backend_response_time_average
    title: Time to respond, over a backend's last 1,024 requests
    units: milliseconds
    family: backend responses
    dimensions:
      - { selector: response_milliseconds, name_from_label: proxy }
  - context: backend_queue_time_average
    title: Time in the queue, over a backend's last 1,024 requests
    units: milliseconds
    family: backend queue
    dimensions:
      - { selector: queue_milliseconds, name_from_label: proxy }
  - context: backend_current_queue
    title: Requests that wait for a server
    units: requests
    family: backend queue
    dimensions:
      - { selector: queued, name_from_label: proxy }

  - id: backend_http_responses_proxy_{proxy}
    id_spelling: dots
    context: backend_http_responses
    title: Responses of {proxy} by class of status
    units: responses/s
    family: backend responses
    type: stacked
    label_promotion: []
    dimensions:
      - { selector: responses, name_from_label: code }
  - id: backend_network_io_proxy_{proxy}
    id_spelling: dots
    context: backend_network_io
    title: Traffic of {proxy}
    units: bytes/s
    family: backend network
    type: area
    label_promotion: []
    dimensions:
      - { selector: bytes_in, name: in }
      - { selector: bytes_out, name: out, options: { multiplier: -1 } }
