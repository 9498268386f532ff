format: 1
name: top_up_hot_bath
description: Top up a water bath on the hotplate, beside a beaker of solvent.
reagents:
  water: {colour: [0.55, 0.8, 0.95]}
  acetone: {hazards: [flammable], colour: [0.9, 0.8, 0.9]}
labware:
  water_beaker: {kind: beaker, position_m: [0.43, 0.0], contents_ml: {water: 125}}
  solvent_beaker: {kind: beaker, position_m: [0.55, -0.2], contents_ml: {acetone: 80}}
  hotplate: {kind: hotplate, position_m: [0.53, 0.17], switched_on: true}
  bath: {kind: beaker, diameter_m: 0.076, height_m: 0.08, at: hotplate, contents_ml: {water: 120}}
steps:
  - {id: pick_water_beaker, skill: pick, object: water_beaker}
  - {id: pour_water_beaker, skill: pour, object: water_beaker, target: bath}
  - {id: put_back_water_beaker, skill: place, object: water_beaker}
goal:
  bath: {holds_ml: {water: 245}}
