#pragma once

// Each parses, calls into ops, and prints.

#include <pawl/engine.hpp>

#include "cli/invocation.hpp"
#include "ops/desk.hpp"

namespace pawl::detail {

[[nodiscard]] Result<Settings> settings_for(const Invocation& invocation);
[[nodiscard]] Result<Desk> desk_for(const Invocation& invocation);
[[nodiscard]] Desk desk_for(Settings settings, const Invocation& invocation);

Result<Exit> init_command(const Invocation& invocation);
Result<Exit> check_command(const Invocation& invocation);
Result<Exit> verify_command(const Invocation& invocation);
Result<Exit> migrate_command(const Invocation& invocation);
Result<Exit> settings_command(const Invocation& invocation);

Result<Exit> manual_command(const Invocation& invocation);
Result<Exit> completion_command(const Invocation& invocation);
Result<Exit> candidates_command(const Invocation& invocation);  // What the scripts of `completion` call.

Result<Exit> run_command(const Invocation& invocation);

Result<Exit> status_command(const Invocation& invocation);
Result<Exit> doctor_command(const Invocation& invocation);
Result<Exit> console_command(const Invocation& invocation);
Result<Exit> backup_command(const Invocation& invocation);
Result<Exit> restore_command(const Invocation& invocation);
Result<Exit> causes_command(const Invocation& invocation);  // Of `dlq` and of `incident`.
Result<Exit> sql_command(const Invocation& invocation);
Result<Exit> audit_command(const Invocation& invocation);

Result<Exit> pause_command(const Invocation& invocation);
Result<Exit> resume_command(const Invocation& invocation);
Result<Exit> skip_command(const Invocation& invocation);
Result<Exit> seek_command(const Invocation& invocation);
Result<Exit> reset_command(const Invocation& invocation);
Result<Exit> drop_command(const Invocation& invocation);

Result<Exit> dlq_list_command(const Invocation& invocation);
Result<Exit> dlq_show_command(const Invocation& invocation);
Result<Exit> dlq_replay_command(const Invocation& invocation);
Result<Exit> dlq_discard_command(const Invocation& invocation);
Result<Exit> dlq_import_command(const Invocation& invocation);

Result<Exit> topic_create_command(const Invocation& invocation);
Result<Exit> topic_list_command(const Invocation& invocation);
Result<Exit> topic_describe_command(const Invocation& invocation);
Result<Exit> topic_produce_command(const Invocation& invocation);
Result<Exit> topic_consume_command(const Invocation& invocation);
Result<Exit> topic_compact_command(const Invocation& invocation);

Result<Exit> view_list_command(const Invocation& invocation);
Result<Exit> view_diff_command(const Invocation& invocation);
Result<Exit> view_switch_command(const Invocation& invocation);
Result<Exit> view_drop_command(const Invocation& invocation);

Result<Exit> process_check_command(const Invocation& invocation);
Result<Exit> process_deploy_command(const Invocation& invocation);
Result<Exit> process_start_command(const Invocation& invocation);
Result<Exit> process_message_command(const Invocation& invocation);
Result<Exit> process_list_command(const Invocation& invocation);
Result<Exit> process_show_command(const Invocation& invocation);
Result<Exit> process_set_command(const Invocation& invocation);
Result<Exit> process_complete_command(const Invocation& invocation);
Result<Exit> process_cancel_command(const Invocation& invocation);
Result<Exit> process_suspend_command(const Invocation& invocation);
Result<Exit> process_resume_command(const Invocation& invocation);

// These two serve `pawl incident` as well.
Result<Exit> job_list_command(const Invocation& invocation);
Result<Exit> job_show_command(const Invocation& invocation);
Result<Exit> job_add_command(const Invocation& invocation);
Result<Exit> job_run_command(const Invocation& invocation);
Result<Exit> job_suspend_command(const Invocation& invocation);
Result<Exit> job_resume_command(const Invocation& invocation);
Result<Exit> job_set_command(const Invocation& invocation);
Result<Exit> job_cancel_command(const Invocation& invocation);
Result<Exit> incident_retry_command(const Invocation& invocation);

}  // namespace pawl::detail
