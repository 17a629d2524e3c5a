#include "config/declarations.hpp"

#include "config/edge_settings.hpp"
#include "config/topic_settings.hpp"

namespace pawl::detail {

Group declare_settings(Settings& settings) {
  return {
      text("store", settings.store, "A SQLite file, or `postgresql://user@host/database`."),
      kafka_setting(settings.kafka,
                    "librdkafka's properties, such as `bootstrap.servers`. Without it, topics are kept in the store."),
      registry_setting(settings.schema_registry),
      listen_setting(
          "listen", settings.listen,
          "The port of the console, the API, metrics and health, and of webhooks that have none of their own. "
          "Off loopback it needs `admin_token`."),
      listen_setting("webhook_listen", settings.webhook_listen, "A port for the webhooks alone."),
      secret_setting("admin_token", settings.admin_token,
                     "What the API and the console ask for: 16 characters or more."),
      secret_setting("read_token", settings.read_token, "Another, which changes nothing and sees no payloads."),
      names("redact", settings.redact,
            "What the API and the console hide in payloads: names of members, headers and columns, or JSON Pointers."),
      topics_setting(settings.topics),
      pipelines_setting(settings.pipelines),
      views_setting(settings.views),
      jobs_setting(settings.jobs),
      schedules_setting(settings.schedules),
      names("processes", settings.processes,
            "BPMN files to deploy at each start, or patterns such as `models/*.bpmn`."),
      retry_setting(settings.retry,
                    "For the job types that have no `retry` of their own, and activities that have no cycle."),
      group("keep",
            {duration("inbox", settings.keep.inbox, "How long `dedupe` remembers an id."),
             duration("audit", settings.keep.audit, "How long operators' actions stay on record."),
             duration("jobs", settings.keep.jobs,
                      "How long jobs that are done stay in the store. By default 0: they are deleted when done."),
             duration("processes", settings.keep.processes, "How long a process instance stays after its end.")},
            "Bounds on the tables that grow. Each may be `forever`. Dead letters and incidents stay until an operator "
            "acts."),
      group("log",
            {choice("level", settings.log.level, {"debug", "info", "warning", "error", "off"},
                    "The least that is written."),
             choice("format", settings.log.format, {"text", "json"}, "`json` writes one object a line.")},
            "The log, which goes to standard error."),
      duration("shutdown_timeout", settings.shutdown_timeout, "How long a stop may take to commit what is in flight."),
      duration("stall_time", settings.stall_time,
               "How long work may wait with no progress before `status`, `doctor` and `/healthz` say so."),
  };
}

}  // namespace pawl::detail
