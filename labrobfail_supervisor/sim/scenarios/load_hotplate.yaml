format: 1
name: load_hotplate
description: Set a flask on a hotplate that is on.
reagents:
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  flask: {kind: flask, position_m: [0.46, -0.12], contents_ml: {water: 90}}
  hotplate: {kind: hotplate, position_m: [0.51, 0.17], switched_on: true}
steps:
  - {id: pick_flask, skill: pick, object: flask}
  - {id: place_flask, skill: place, object: flask, target: hotplate}
goal:
  flask: {at: hotplate}
