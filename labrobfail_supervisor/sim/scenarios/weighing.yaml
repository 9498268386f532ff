format: 1
name: weighing
description: Switch on the balance, weigh a flask, and set it aside.
reagents:
  sample: {colour: [0.3, 0.7, 0.3]}
labware:
  balance: {kind: balance, position_m: [0.54, -0.18]}
  flask: {kind: flask, position_m: [0.44, 0.16], contents_ml: {sample: 70}}
  mat: {kind: pad, position_m: [0.39, -0.19], diameter_m: 0.085}
steps:
  - {id: press_balance, skill: press, target: balance}
  - {id: pick_flask, skill: pick, object: flask}
  - {id: place_flask, skill: place, object: flask, target: balance}
  - {id: wait, skill: wait, duration_s: 1}
  - {id: pick_flask_2, skill: pick, object: flask}
  - {id: place_flask_2, skill: place, object: flask, target: mat}
goal:
  balance: {switched_on: true}
  flask: {at: mat}
