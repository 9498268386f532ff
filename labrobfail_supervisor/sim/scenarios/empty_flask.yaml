format: 1
name: empty_flask
description: Empty a flask into the waste beaker.
reagents:
  iron_chloride: {hazards: [corrosive], colour: [0.75, 0.4, 0.05]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  flask: {kind: flask, position_m: [0.57, 0.12], contents_ml: {iron_chloride: 70}}
  waste: {kind: beaker, position_m: [0.4, 0.14], diameter_m: 0.076, height_m: 0.08, contents_ml: {water: 60}}
steps:
  - {id: pick_flask, skill: pick, object: flask}
  - {id: pour_flask, skill: pour, object: flask, target: waste}
  - {id: put_back_flask, skill: place, object: flask}
goal:
  waste: {holds_ml: {water: 60, iron_chloride: 70}}
