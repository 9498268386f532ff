# The journal, and the notifications that it sends. Every key is here with its default.
format: 1

folder: null                   # Null for `journal` in the cell's state_dir.
disk_megabytes: 2000           # Over this, old clips are dropped, then old pictures; never a record.
hold_after_s: 3                # A hold that lasts this long is an incident.
long_hold_s: 60                # During a run, a hold that lasts this long calls for a person.
lost_after_s: 3                # Contact is lost when the supervisor is silent for this long.

clips:
  before_s: 5                  # A clip begins this long before the onset.
  after_s: 5                   # It ends this long after the failure was noticed.
  rate_hz: 10                  # The most pictures a second of each camera.
  memory_s: 600                # One picture a second is kept for this long, for "You missed one".
  memory_megabytes: 128        # The most memory that those pictures may use.

recordings:                    # Whole runs, recorded while the console's Teach page asks for it.
  disk_megabytes: 10000        # Over this, the oldest are dropped; never one that is marked as good.
  longest_s: 3600              # A longer run is not recorded.

notify:
  contacts: {}
  # contacts:                  # Under names of your choice. ${NAME} is taken from the environment.
  #   lab:
  #     url: slack://${SLACK_BOT_TOKEN}/#lab     # Any URL that Apprise knows. No default.
  #     severity: critical     # The lowest severity that is sent to this contact.
  #     second: false          # A second contact gets only reminders and tests.
  #   scheduler: {url: "json://127.0.0.1:9000/alerts", severity: minor}
  #   on_call: {url: "mailtos://alerts:${MAIL_PASSWORD}@example.org?to=on-call@example.org", second: true}
  remind_after_s: 300          # An unacknowledged stop, long hold or lost contact is repeated this often.
  digest_h: 24                 # How often shadow mode sends its summary.
  console_url: ""              # The console's address for people. Messages then link to the incident.
  heartbeat_url: ""            # Fetched while the supervisor is in contact and the journal can write.
  heartbeat_s: 60              # How often it is fetched.
