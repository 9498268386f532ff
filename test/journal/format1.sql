-- A journal as format 1 has it, with one incident. It must open in every release.
BEGIN TRANSACTION;
CREATE TABLE bodies (incident INTEGER PRIMARY KEY REFERENCES incidents, json TEXT NOT NULL);
INSERT INTO "bodies" VALUES(1,'{"key":"8e4dd387b13e41988507f2b0e27bb3dd","opened_at":1798314637.5636132,"onset_at":1798314637.4636133,"severity":"catastrophic","response":"emergency_stop","type":"object_slippage","reason":"acid_beaker (corrosive) has slipped out of the hand: the fingers are 1 mm apart","detector":"rules","evidence":{"rules":"acid_beaker (corrosive) has slipped out of the hand: the fingers are 1 mm apart"},"run_id":"stepped-run-1","step_id":"place_acid","stakes":{"protocol":"pick_place","affected":[{"labware":"acid_beaker","sample":"A-1","contents_ml":{"sulfuric_acid":80.0},"hazards":["corrosive"]}],"spill_instructions":["If sulfuric acid has spilled: Wear gloves, goggles and a coat. Cover it with neutraliser from the acid spill kit, from the edge inwards. Add no water."]},"stop_ids":["s-1"],"stop_rule":"catastrophic_failure","stop_reason":"rules: acid_beaker (corrosive) has slipped out of the hand: the fingers are 1 mm apart","stage":"acknowledged","at_rest":true,"operator":"night shift","calls":true,"occasion":1}');
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('id','f7e902840b384ed99479e00657ff2145');
INSERT INTO "facts" VALUES('contacts','[]');
INSERT INTO "facts" VALUES('digest_at','1798314632.6836133');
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
  words TEXT NOT NULL
);
INSERT INTO "incidents" VALUES(1,'8e4dd387b13e41988507f2b0e27bb3dd',1.7983146375636131763e+09,NULL,'failure','enforce','catastrophic','emergency_stop','object_slippage','stepped-run-1',1,1,1.79831463818361330037e+09,'night shift','confirmed','whole','20261226T195037Z-1',1.79831463266361308095e+09,361131,'acid beaker (corrosive) has slipped out of the hand: the fingers are 1 mm apart rules: acid beaker (corrosive) has slipped out of the hand: the fingers are 1 mm apart place acid pick place acid beaker a-1 sulfuric acid');
CREATE TABLE labels (incident INTEGER PRIMARY KEY REFERENCES incidents, json TEXT NOT NULL);
INSERT INTO "labels" VALUES(1,'{"judgement":"confirmed","type":"object_slippage","severity":"catastrophic","correction":"","note":"","by":"night shift","at":1798314753.5885055}');
CREATE TABLE notes (
  id INTEGER PRIMARY KEY,
  key TEXT UNIQUE,
  incident INTEGER REFERENCES incidents,
  stop_id TEXT NOT NULL,
  at REAL NOT NULL,
  what TEXT NOT NULL,
  detail TEXT NOT NULL,
  by TEXT,
  refusal TEXT NOT NULL
);
INSERT INTO "notes" VALUES(1,NULL,1,'',1.7983146375636131763e+09,'stopped','rules: acid_beaker (corrosive) has slipped out of the hand: the fingers are 1 mm apart',NULL,'');
INSERT INTO "notes" VALUES(2,NULL,1,'',1.7983146375636131763e+09,'seen','rules: acid_beaker (corrosive) has slipped out of the hand: the fingers are 1 mm apart',NULL,'');
INSERT INTO "notes" VALUES(3,NULL,1,'',1.79831463784361314777e+09,'at rest','the joints have shown that the arm stands still',NULL,'');
INSERT INTO "notes" VALUES(4,NULL,1,'',1.79831475358850550647e+09,'label','confirmed: object_slippage','night shift','');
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
CREATE TABLE runs (run_id TEXT PRIMARY KEY, mode TEXT NOT NULL, at REAL NOT NULL);
INSERT INTO "runs" VALUES('stepped-run-1','enforce',1.7983146375636131763e+09);
CREATE TABLE stops (stop_id TEXT PRIMARY KEY, incident INTEGER NOT NULL REFERENCES incidents);
INSERT INTO "stops" VALUES('s-1',1);
CREATE TABLE watching (mode TEXT, at REAL, seconds REAL NOT NULL, PRIMARY KEY (mode, at));
INSERT INTO "watching" VALUES('enforce',1798314600.0,5.5);
CREATE INDEX unended ON incidents (id) WHERE ended_at IS NULL;
CREATE INDEX unacknowledged ON incidents (id) WHERE acknowledged_at IS NULL AND mode != 'shadow';
CREATE INDEX uncut ON incidents (id) WHERE clip_state IN ('wanted', 'early');
CREATE INDEX clipped ON incidents (judgement, clip_bytes) WHERE clip != '';
CREATE INDEX shadowed ON incidents (response, judgement, kind, opened_at, run_id)
  WHERE mode = 'shadow';
CREATE INDEX stops_of_incident ON stops (incident);
CREATE INDEX notes_of_incident ON notes (incident);
CREATE INDEX notes_of_stop ON notes (stop_id) WHERE stop_id != '';
CREATE INDEX actions ON notes (id) WHERE by IS NOT NULL;
CREATE INDEX outbox_of_incident ON outbox (incident, contact);
CREATE INDEX unsent ON outbox (contact, due_at) WHERE state = 'waiting';
COMMIT;
PRAGMA user_version = 1;
