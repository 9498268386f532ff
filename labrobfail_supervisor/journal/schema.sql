-- Times are Unix seconds.
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO facts VALUES ('id', '$id');

-- Only what is searched by or changed by others, so that a search reads little. See `bodies`.
CREATE TABLE incidents (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  opened_at REAL NOT NULL,
  ended_at REAL,
  kind TEXT NOT NULL,
  mode TEXT NOT NULL,
  severity TEXT NOT NULL,
  response TEXT NOT NULL,
  type TEXT,
  run_id TEXT NOT NULL,
  calls INTEGER NOT NULL,
  occasion INTEGER NOT NULL,
  acknowledged_at REAL,
  acknowledged_by TEXT NOT NULL DEFAULT '',
  judgement TEXT,
  clip_state TEXT NOT NULL DEFAULT 'wanted',
  clip TEXT NOT NULL DEFAULT '',
  clip_at REAL NOT NULL DEFAULT 0,
  clip_bytes INTEGER NOT NULL DEFAULT 0,
  words TEXT NOT NULL,
  onset_at REAL NOT NULL DEFAULT 0,
  run INTEGER REFERENCES runs
);
CREATE INDEX by_onset ON incidents (onset_at, id);
CREATE INDEX incidents_of_run ON incidents (run) WHERE run IS NOT NULL;
CREATE INDEX unended ON incidents (id) WHERE ended_at IS NULL;
CREATE INDEX unacknowledged ON incidents (id) WHERE acknowledged_at IS NULL AND mode != 'shadow';
CREATE INDEX uncut ON incidents (id) WHERE clip_state IN ('wanted', 'early');
CREATE INDEX clipped ON incidents (judgement, clip_bytes) WHERE clip != '';
CREATE INDEX shadowed ON incidents (onset_at, run, kind, response, judgement)
  WHERE mode = 'shadow';

CREATE TABLE bodies (incident INTEGER PRIMARY KEY REFERENCES incidents, json TEXT NOT NULL);
CREATE TABLE labels (incident INTEGER PRIMARY KEY REFERENCES incidents, json TEXT NOT NULL);
CREATE TABLE pictures (incident INTEGER PRIMARY KEY REFERENCES incidents, jpeg BLOB NOT NULL);
CREATE TABLE stops (stop_id TEXT PRIMARY KEY, incident INTEGER NOT NULL REFERENCES incidents);
CREATE INDEX stops_of_incident ON stops (incident);

-- Timelines. A row with a `by` is a person's action.
CREATE TABLE notes (
  id INTEGER PRIMARY KEY,
  key TEXT UNIQUE,
  incident INTEGER REFERENCES incidents,
  stop_id TEXT NOT NULL,
  at REAL NOT NULL,
  what TEXT NOT NULL,
  detail TEXT NOT NULL,
  by TEXT,
  refusal TEXT NOT NULL,
  words TEXT NOT NULL DEFAULT ''
);
CREATE INDEX notes_of_incident ON notes (incident);
CREATE INDEX notes_of_stop ON notes (stop_id) WHERE stop_id != '';
CREATE INDEX actions ON notes (id) WHERE by IS NOT NULL;

-- Contacts are named here, so that their addresses, which hold secrets, are not.
CREATE TABLE outbox (
  id INTEGER PRIMARY KEY,
  contact TEXT NOT NULL,
  incident INTEGER REFERENCES incidents,
  purpose TEXT NOT NULL,
  occasion INTEGER NOT NULL,
  text TEXT NOT NULL,
  made_at REAL NOT NULL,
  due_at REAL NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  state TEXT NOT NULL DEFAULT 'waiting'
);
CREATE INDEX outbox_of_incident ON outbox (incident, contact);
CREATE INDEX unsent ON outbox (contact, due_at) WHERE state = 'waiting';

CREATE TABLE watching (mode TEXT, at REAL, seconds REAL NOT NULL, PRIMARY KEY (mode, at));

-- `run_id` is the name that the cell gave it, which may be empty or be used again.
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  key TEXT NOT NULL UNIQUE,
  run_id TEXT NOT NULL,
  mode TEXT NOT NULL,
  started_at REAL NOT NULL,
  ended_at REAL,
  outcome TEXT,
  json TEXT NOT NULL,
  words TEXT NOT NULL DEFAULT '',
  good INTEGER,
  marked_by TEXT NOT NULL DEFAULT '',
  note TEXT NOT NULL DEFAULT '',
  recording TEXT NOT NULL DEFAULT '',
  recording_bytes INTEGER NOT NULL DEFAULT 0,
  no_recording TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_name ON runs (run_id, started_at);
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX recorded ON runs (good, recording_bytes) WHERE recording != '';

-- Each has the folder models/ID.
CREATE TABLE models (id INTEGER PRIMARY KEY AUTOINCREMENT, json TEXT NOT NULL);

PRAGMA user_version = 2;
COMMIT;
