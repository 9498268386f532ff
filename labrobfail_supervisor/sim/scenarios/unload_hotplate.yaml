format: 1
name: unload_hotplate
description: Move a beaker from the hotplate to a mat to cool.
reagents:
  brine: {colour: [0.45, 0.75, 0.75]}
labware:
  hotplate: {kind: hotplate, position_m: [0.59, 0.01], switched_on: true}
  beaker: {kind: beaker, at: hotplate, contents_ml: {brine: 130}}
  mat: {kind: pad, position_m: [0.44, -0.05], diameter_m: 0.085}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: place_beaker, skill: place, object: beaker, target: mat}
goal:
  beaker: {at: mat}
