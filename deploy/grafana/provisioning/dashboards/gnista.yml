apiVersion: 1
providers:
  - name: Gnista
    folder: Gnista
    type: file
    options:
      path: /etc/grafana/dashboards
