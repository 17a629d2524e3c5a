# Signed GitHub webhooks go into a topic, and from it into a table of the open issues of each repository.
webhook_listen: ${LISTEN:-127.0.0.1:7296}

topics:
  github: {retention: forever}

pipelines:
  receive:
    source:
      webhook: /github
      verify: {hmac_sha256: "${GITHUB_SECRET}", header: X-Hub-Signature-256, prefix: sha256=}
    fields: {delivery: {type: text, from: "header:X-GitHub-Delivery", required: true}}
    dedupe: delivery
    sink: {topic: github}

  issues:
    source: {topic: github}
    fields:
      event: {type: text, from: "header:X-GitHub-Event"}
      action: text
      repository: {type: text, from: /repository/full_name}
      id: {type: int, from: /issue/id}
      title: {type: text, from: /issue/title}
      state: {type: text, from: /issue/state}
      updated_at: {type: timestamp, from: /issue/updated_at}
    where: event = 'issues'
    # GitHub promises no order, so the issue's own time decides.
    sink:
      table: open_issues
      key: [repository, id]
      newer: updated_at
      delete_when: state = 'closed' OR action IN ('deleted', 'transferred')
