telemetry:
  enabled: false

python_logs:
  managed_python_loggers: [orders_platform]
  python_log_level: INFO
