format: 1
name: fill_flask
description: Pour a beaker of buffer through the narrow neck of a flask.
reagents:
  buffer: {colour: [0.95, 0.85, 0.3]}
  brine: {colour: [0.45, 0.75, 0.75]}
labware:
  beaker: {kind: beaker, position_m: [0.55, 0.16], contents_ml: {buffer: 70}}
  flask: {kind: flask, position_m: [0.45, 0.11]}
  spare_beaker: {kind: beaker, position_m: [0.55, -0.1], contents_ml: {brine: 70}}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: pour_beaker, skill: pour, object: beaker, target: flask}
  - {id: put_back_beaker, skill: place, object: beaker}
goal:
  flask: {holds_ml: {buffer: 70}}
