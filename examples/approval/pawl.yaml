processes: [approval.bpmn]
listen: 127.0.0.1:7295
# The model has each task's priority and retry cycle.
jobs:
  notify_regulator: {handler: {exec: [python3, handler.py, regulator]}}
  notify_applicant: {handler: {exec: [python3, handler.py, applicant]}}
  update_analytics: {handler: {exec: [python3, handler.py, analytics]}}
