format: 1
name: swirl_flask
description: Swirl an open flask gently.
reagents:
  copper_sulfate: {hazards: [toxic], colour: [0.1, 0.35, 0.95]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  flask: {kind: flask, position_m: [0.46, -0.01], contents_ml: {copper_sulfate: 30, water: 90}}
steps:
  - {id: pick_flask, skill: pick, object: flask}
  - {id: shake_flask, skill: shake, object: flask}
  - {id: put_back_flask, skill: place, object: flask}
goal:
  flask: {mixed: true}
