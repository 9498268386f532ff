format: 1
name: pick_flask
description: Lift a conical flask by its neck.
reagents:
  sample: {colour: [0.3, 0.7, 0.3]}
labware:
  flask: {kind: flask, position_m: [0.53, 0.0], contents_ml: {sample: 80}}
steps:
  - {id: pick_flask, skill: pick, object: flask}
goal:
  flask: {held: true}
