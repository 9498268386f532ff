format: 1
name: carry_past_heat
description: Move a beaker of ethanol to its mat, keeping clear of a hotplate that is on.
reagents:
  ethanol: {hazards: [flammable], colour: [0.95, 0.6, 0.6]}
labware:
  beaker: {kind: beaker, position_m: [0.52, -0.15], contents_ml: {ethanol: 130}}
  hotplate: {kind: hotplate, position_m: [0.49, 0.13], switched_on: true}
  mat: {kind: pad, position_m: [0.4, -0.15], diameter_m: 0.085}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: place_beaker, skill: place, object: beaker, target: mat}
goal:
  beaker: {at: mat}
