format: 1
folder: records
disk_megabytes: 500
hold_after_s: 4
long_hold_s: 90
lost_after_s: 5
clips: {before_s: 4, after_s: 3, rate_hz: 5, memory_s: 300, memory_megabytes: 64}
notify:
  contacts:
    scheduler: {url: "json://127.0.0.1:9000/alerts", severity: minor}
    on_call: {url: "json://127.0.0.1:9001/${PAGER_TOKEN}", second: true}
  remind_after_s: 120
  digest_h: 12
  console_url: http://127.0.0.1:8080
  heartbeat_url: http://127.0.0.1:9002/alive
  heartbeat_s: 30
