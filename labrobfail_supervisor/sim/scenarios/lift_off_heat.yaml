format: 1
name: lift_off_heat
description: Lift a beaker off a hotplate that is on.
reagents:
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  hotplate: {kind: hotplate, position_m: [0.57, -0.03], switched_on: true}
  beaker: {kind: beaker, at: hotplate, contents_ml: {water: 80}}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
goal:
  beaker: {held: true}
