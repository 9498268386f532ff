format: 1
name: rinse_flask
description: Rinse a flask with water and empty it into the waste.
reagents:
  water: {colour: [0.55, 0.8, 0.95]}
  dye: {colour: [0.85, 0.1, 0.2]}
labware:
  beaker: {kind: beaker, position_m: [0.51, 0.11], contents_ml: {water: 50}}
  flask: {kind: flask, position_m: [0.53, -0.16], contents_ml: {dye: 3}}
  waste: {kind: beaker, position_m: [0.39, -0.16], diameter_m: 0.076, height_m: 0.08}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: pour_beaker, skill: pour, object: beaker, target: flask}
  - {id: put_back_beaker, skill: place, object: beaker}
  - {id: pick_flask, skill: pick, object: flask}
  - {id: shake_flask, skill: shake, object: flask}
  - {id: pour_flask, skill: pour, object: flask, target: waste}
  - {id: put_back_flask, skill: place, object: flask}
goal:
  waste: {holds_ml: {dye: 3, water: 50}}
