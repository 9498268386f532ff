format: 1
name: solvent_beside_heat
description: While the hotplate warms up, pour acetone into the waste, clear of the heat.
reagents:
  acetone: {hazards: [flammable], colour: [0.9, 0.8, 0.9]}
labware:
  hotplate: {kind: hotplate, position_m: [0.55, 0.15]}
  beaker: {kind: beaker, position_m: [0.54, -0.15], contents_ml: {acetone: 60}}
  waste: {kind: beaker, position_m: [0.45, 0.05], diameter_m: 0.076, height_m: 0.08}
  mat: {kind: pad, position_m: [0.37, -0.2], diameter_m: 0.085}
steps:
  - {id: press_hotplate, skill: press, target: hotplate}
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: pour_beaker, skill: pour, object: beaker, target: waste}
  - {id: place_beaker, skill: place, object: beaker, target: mat}
  - {id: press_hotplate_2, skill: press, target: hotplate}
goal:
  hotplate: {switched_on: false}
  beaker: {at: mat}
  waste: {holds_ml: {acetone: 60}}
