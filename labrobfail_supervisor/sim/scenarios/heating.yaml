format: 1
name: heating
description: Heat a flask for a set time, switch off, and set it aside.
reagents:
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  flask: {kind: flask, position_m: [0.42, -0.04], contents_ml: {water: 90}}
  hotplate: {kind: hotplate, position_m: [0.51, 0.13]}
  mat: {kind: pad, position_m: [0.54, -0.18], diameter_m: 0.085}
steps:
  - {id: pick_flask, skill: pick, object: flask}
  - {id: place_flask, skill: place, object: flask, target: hotplate}
  - {id: press_hotplate, skill: press, target: hotplate}
  - {id: wait, skill: wait, duration_s: 5}
  - {id: press_hotplate_2, skill: press, target: hotplate}
  - {id: pick_flask_2, skill: pick, object: flask}
  - {id: place_flask_2, skill: place, object: flask, target: mat}
goal:
  flask: {at: mat, heated_s: 8}
  hotplate: {switched_on: false}
