global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: gnista-masters
    authorization: &token {type: Bearer, credentials_file: /run/secrets/ui/token}
    static_configs:
      - targets: ["master1:8080", "master2:8080", "master3:8080"]

  - job_name: gnista-workers
    authorization: *token
    static_configs:
      - targets: ["worker1:8081", "worker2:8081"]

  # Every master lists the drivers and executors. Prometheus scrapes each once.
  - job_name: gnista-applications
    authorization: *token
    http_sd_configs:
      - {url: "http://master1:8080/api/v1/targets", refresh_interval: 5s, authorization: *token}
      - {url: "http://master2:8080/api/v1/targets", refresh_interval: 5s, authorization: *token}
      - {url: "http://master3:8080/api/v1/targets", refresh_interval: 5s, authorization: *token}
