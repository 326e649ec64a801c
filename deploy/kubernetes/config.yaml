apiVersion: v1
kind: ConfigMap
metadata:
  name: gleaner
  namespace: gleaner
data:
  # The dashboard has no login, and shows the metrics of every namespace. `kubectl port-forward` still reaches it.
  netdata.conf: |
    [web]
        bind to = localhost

  gleaner.conf: |
    default_run: no
    modules:
      prometheus: yes

  # go.d knows no shards, so each replica's would scrape all that it finds.
  go.d.conf: |
    enabled: no

  # Takes the place of the stock pipeline, which would only search the replica's own pod.
  net_listeners.conf: |
    disabled: yes

  pods.conf: |
    shard:
      replicas: 3 # The same as in statefulset.yaml.
    discoverer:
      k8s:
        - role: pod
          selector:
            field: status.phase=Running
    services:
      - id: unmarked
        match: '{{ ne (index .Annotations "prometheus.io/scrape" | default "") "true" }}'

      # The port in the annotation, declared or not, or else each declared TCP port. A pod's author writes the
      # annotations, so they are checked: none can lead a scrape to another host.
      - id: prometheus
        match: '{{ true }}'
        config_template: |
          {{- $port := index .Annotations "prometheus.io/port" | default "" }}
          {{- if and (not $port) (eq .PortProtocol "TCP") }}{{ $port = .Port }}{{ end }}
          {{- $path := index .Annotations "prometheus.io/path" | default "/metrics" | trimPrefix "/" }}
          {{- $scheme := "http" }}
          {{- if eq (index .Annotations "prometheus.io/scheme" | default "") "https" }}{{ $scheme = "https" }}{{ end }}
          {{- $host := .PodIP }}
          {{- if regexMatch ":" $host }}{{ $host = printf "[%s]" $host }}{{ end }}
          {{- if regexMatch "^[0-9]+$" $port }}
          name: {{ .Namespace }}_{{ .Name }}_{{ $port }}
          url: {{ $scheme }}://{{ $host }}:{{ $port }}/{{ $path }}
          app: {{ or (index .Labels "app.kubernetes.io/name") (index .Labels "app") .ContName }}
          # A pod runs before it listens, and a discovered job that has never worked is not tried again without this.
          autodetection_retry: 10
          labels:
            k8s_namespace: "{{ .Namespace }}"
            k8s_pod_name: "{{ .Name }}"
          {{- end }}
