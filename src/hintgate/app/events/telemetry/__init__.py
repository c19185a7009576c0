"""One set of metrics, for the dashboard, Prometheus, the JSON log and CloudWatch."""
