format: 1
name: uncap_bottle
description: Take the cap off a bottle.
reagents:
  buffer: {colour: [0.95, 0.85, 0.3]}
labware:
  bottle: {kind: bottle, position_m: [0.55, 0.01], contents_ml: {buffer: 100}}
  cap: {kind: cap, at: bottle}
steps:
  - {id: take_off_cap, skill: uncap, object: cap}
goal:
  cap: {held: true}
