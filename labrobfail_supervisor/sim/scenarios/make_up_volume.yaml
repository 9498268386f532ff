format: 1
name: make_up_volume
description: Measure water in the cylinder, then add it to a flask of sample.
reagents:
  water: {colour: [0.55, 0.8, 0.95]}
  sample: {colour: [0.3, 0.7, 0.3]}
labware:
  beaker: {kind: beaker, position_m: [0.46, -0.12], contents_ml: {water: 100}}
  cylinder: {kind: cylinder, position_m: [0.58, -0.09]}
  flask: {kind: flask, position_m: [0.43, 0.15], contents_ml: {sample: 30}}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: pour_beaker, skill: pour, object: beaker, target: cylinder, volume_ml: 55}
  - {id: put_back_beaker, skill: place, object: beaker}
  - {id: pick_cylinder, skill: pick, object: cylinder}
  - {id: pour_cylinder, skill: pour, object: cylinder, target: flask}
  - {id: put_back_cylinder, skill: place, object: cylinder}
goal:
  flask: {holds_ml: {sample: 30, water: 55}}
