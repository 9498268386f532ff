format: 1
name: fill_cylinder
description: Measure 50 ml of water into a graduated cylinder.
reagents:
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  beaker: {kind: beaker, position_m: [0.53, 0.08], contents_ml: {water: 125}}
  cylinder: {kind: cylinder, position_m: [0.43, -0.09]}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: pour_beaker, skill: pour, object: beaker, target: cylinder, volume_ml: 50}
  - {id: put_back_beaker, skill: place, object: beaker}
goal:
  cylinder: {holds_ml: {water: 50}}
