-- A journal as format 2 has it, with one run, one incident and one model. It must open in every release.
BEGIN TRANSACTION;
CREATE TABLE bodies (incident INTEGER PRIMARY KEY REFERENCES incidents, json TEXT NOT NULL);
INSERT INTO "bodies" VALUES(1,'{"key":"557b66888dfb410aa54583e00de0a8c4","opened_at":1798775903.981025,"onset_at":1798775903.961025,"ended_at":1798775904.0810251,"severity":"recoverable","response":"correct","type":"pose_control_error","reason":"seen","detector":"reflex","evidence":{"reflex":"seen"},"run_id":"stepped-run-1","step_id":"pick_acid","stakes":{"protocol":"pick_place","step_known":true,"affected":[{"labware":"acid_beaker","sample":"A-1","contents_ml":{"sulfuric_acid":80.0},"hazards":["corrosive"]}],"spill_instructions":["If sulfuric acid has spilled: Wear gloves, goggles and a coat. Cover it with neutraliser from the acid spill kit, from the edge inwards. Add no water."]},"correction":"Shift by 2 mm.","correction_outcome":"applied","abated":true,"occasion":1}');
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('id','7d5dccfb18754aac902645fbc0473953');
INSERT INTO "facts" VALUES('contacts','[]');
INSERT INTO "facts" VALUES('record_runs','night shift');
INSERT INTO "facts" VALUES('digest_at','1798775902.481025');
INSERT INTO "facts" VALUES('ignored','{"front": [[0, 0, 0.2, 0.5]]}');
INSERT INTO "facts" VALUES('alive_at','1798775918.961025');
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
INSERT INTO "incidents" VALUES(1,'557b66888dfb410aa54583e00de0a8c4',1.79877590398102498057e+09,1.79877590408102512359e+09,'failure','enforce','recoverable','correct','pose_control_error','stepped-run-1',0,1,NULL,'',NULL,'whole','20270101T035823Z-1',1.79877590246102499966e+09,252565,'the hand was tilted or twisted is it corrected arm: shift by 2 mm. nothing lost yet seen reflex: that protocol names acid beaker (sample a-1): 80 ml of sulfuric acid; hazards: corrosive pose control error recoverable failure enforce stepped-run-1 pick place',1.7987759039610249996e+09,1);
CREATE TABLE labels (incident INTEGER PRIMARY KEY REFERENCES incidents, json TEXT NOT NULL);
CREATE TABLE models (id INTEGER PRIMARY KEY AUTOINCREMENT, json TEXT NOT NULL);
INSERT INTO "models" VALUES(1,'{"id":1,"state":"ready","by":"night shift","at":1798775918.961025,"protocol":"pick_place","cameras":{"front":"camera/front/image_raw/compressed"},"runs":[1],"trials":[{"run":1,"state":"ok","expected":"ok","taught_on":true}]}');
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
INSERT INTO "notes" VALUES(1,'s-1',1,'',1.79877590398102498057e+09,'correcting','Shift by 2 mm.',NULL,'','correcting shift by 2 mm. with corrections');
INSERT INTO "notes" VALUES(2,NULL,1,'',1.79877590398102498057e+09,'seen','reflex: seen',NULL,'','seen reflex:');
INSERT INTO "notes" VALUES(3,NULL,1,'',1.79877590430102491381e+09,'correction applied','',NULL,'','correction applied');
INSERT INTO "notes" VALUES(4,NULL,NULL,'',1.79877591896102499964e+09,'mark','run 1: good: a little askew','night shift','','mark run 1: good: a little askew night shift');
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
CREATE TABLE pictures (incident INTEGER PRIMARY KEY REFERENCES incidents, jpeg BLOB NOT NULL);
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
INSERT INTO "runs" VALUES(1,'99395f2176fc49768fa5c2b1a0280fee','stepped-run-1','enforce',1.79877590290102505688e+09,1.79877591236102509497e+09,'finished','{"key":"99395f2176fc49768fa5c2b1a0280fee","run_id":"stepped-run-1","protocol":"pick_place","started_at":1798775902.901025,"ended_at":1798775912.361025,"outcome":"finished","step_id":"place_acid","views":{"front":"front"}}','stepped-run-1 pick place finished',1,'night shift','a little askew','run_20270101_035822_99395f',353973,'');
CREATE TABLE stops (stop_id TEXT PRIMARY KEY, incident INTEGER NOT NULL REFERENCES incidents);
CREATE TABLE watching (mode TEXT, at REAL, seconds REAL NOT NULL, PRIMARY KEY (mode, at));
INSERT INTO "watching" VALUES('enforce',1798775400.0,9.4);
CREATE INDEX by_onset ON incidents (onset_at, id);
CREATE INDEX incidents_of_run ON incidents (run) WHERE run IS NOT NULL;
CREATE INDEX unended ON incidents (id) WHERE ended_at IS NULL;
CREATE INDEX unacknowledged ON incidents (id) WHERE acknowledged_at IS NULL AND mode != 'shadow';
CREATE INDEX uncut ON incidents (id) WHERE clip_state IN ('wanted', 'early');
CREATE INDEX clipped ON incidents (judgement, clip_bytes) WHERE clip != '';
CREATE INDEX shadowed ON incidents (onset_at, run, kind, response, judgement)
  WHERE mode = 'shadow';
CREATE INDEX stops_of_incident ON stops (incident);
CREATE INDEX notes_of_incident ON notes (incident);
CREATE INDEX notes_of_stop ON notes (stop_id) WHERE stop_id != '';
CREATE INDEX actions ON notes (id) WHERE by IS NOT NULL;
CREATE INDEX outbox_of_incident ON outbox (incident, contact);
CREATE INDEX unsent ON outbox (contact, due_at) WHERE state = 'waiting';
CREATE INDEX runs_by_name ON runs (run_id, started_at);
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX recorded ON runs (good, recording_bytes) WHERE recording != '';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',1);
INSERT INTO "sqlite_sequence" VALUES('models',1);
COMMIT;
PRAGMA user_version = 2;
