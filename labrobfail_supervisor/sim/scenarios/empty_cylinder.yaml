format: 1
name: empty_cylinder
description: Pour a measured volume from the cylinder into a beaker.
reagents:
  brine: {colour: [0.45, 0.75, 0.75]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  cylinder: {kind: cylinder, position_m: [0.45, 0.13], contents_ml: {brine: 60}}
  beaker: {kind: beaker, position_m: [0.55, -0.12], diameter_m: 0.076, height_m: 0.08, contents_ml: {water: 80}}
steps:
  - {id: pick_cylinder, skill: pick, object: cylinder}
  - {id: pour_cylinder, skill: pour, object: cylinder, target: beaker}
  - {id: put_back_cylinder, skill: place, object: cylinder}
goal:
  beaker: {holds_ml: {water: 80, brine: 60}}
