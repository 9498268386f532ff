# The journal, and the notifications that it sends. Every key is here with its default.
format: 1

folder: null                   # Null for `journal` in the cell's state_dir.
disk_megabytes: 2000           # Over this, old clips are dropped, then old pictures; never a record.
hold_after_s: 3                # A hold that lasts this long is an incident,
long_hold_s: 60                # and after this long it calls for a person, unless no run is under way.
lost_after_s: 3                # A supervisor that is silent for this long is lost.

clips:
  before_s: 5                  # From this long before the onset,
  after_s: 5                   # to this long after it was noticed.
  rate_hz: 10                  # The most pictures a second of each camera.
  memory_s: 600                # One picture a second is kept for this long, for "you missed one",
  memory_megabytes: 128        # and up to this size.

notify:
  contacts: {}
  # contacts:                  # Under names of your choice. ${NAME} is taken from the environment.
  #   lab:
  #     url: slack://${SLACK_BOT_TOKEN}/#lab     # Any URL that Apprise knows. No default.
  #     severity: critical     # The least that is sent here.
  #     second: false          # A second contact gets only reminders and tests.
  #   scheduler: {url: "json://127.0.0.1:9000/alerts", severity: minor}
  #   on_call: {url: "mailtos://alerts:${MAIL_PASSWORD}@example.org?to=on-call@example.org", second: true}
  remind_after_s: 300          # An unacknowledged stop, long hold or lost contact is repeated this often.
  digest_h: 24                 # How often shadow mode sends its summary.
  console_url: ""              # As people reach the console; each message then links to its incident.
  heartbeat_url: ""            # Fetched while the supervisor is heard and the journal can be written,
  heartbeat_s: 60              # this often.
