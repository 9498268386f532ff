format: 1
name: vent_bottle
description: Lift the cap of a bottle to vent it, and close it again.
reagents:
  peroxide: {hazards: [oxidiser], colour: [0.7, 0.9, 0.9]}
labware:
  bottle: {kind: bottle, position_m: [0.55, 0.03], contents_ml: {peroxide: 100}}
  cap: {kind: cap, at: bottle}
steps:
  - {id: take_off_cap, skill: uncap, object: cap}
  - {id: wait, skill: wait, duration_s: 1}
  - {id: cap_bottle, skill: cap, object: cap, target: bottle}
goal:
  cap: {at: bottle}
