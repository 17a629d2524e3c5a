# /etc/pawl/pawl.yaml. Put your own pipelines and jobs in place of this one.
store: /var/lib/pawl/pawl.db
listen: 127.0.0.1:7295
# The service reads systemd's copy, and a command that root runs reads /etc/pawl/secrets.
admin_token: ${file:${CREDENTIALS_DIRECTORY:-secrets}/admin_token}
shutdown_timeout: 30s

pipelines:
  orders:
    source: {file: /var/lib/pawl/orders/*.jsonl}
    fields: {id: text, city: text, cents: int}
    sink: {table: orders}
