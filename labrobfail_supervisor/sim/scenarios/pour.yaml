format: 1
name: pour
description: Pour copper sulfate solution into water, then set the empty beaker on its mat.
reagents:
  copper_sulfate:
    hazards: [toxic]
    colour: [0.1, 0.35, 0.95]
    spill: Wear gloves and goggles. Soak it up with pads, and put them in the heavy-metal waste. Keep it out of the drain.
  water: {colour: [0.7, 0.88, 0.95]}
labware:
  stock_beaker:
    position_m: [0.5, -0.16]
    diameter_m: 0.044
    height_m: 0.1
    contents_ml: {copper_sulfate: 80}
  mixing_beaker:
    position_m: [0.55, 0.0]
    diameter_m: 0.072
    height_m: 0.075
    contents_ml: {water: 70}
  mat: {kind: pad, position_m: [0.44, 0.17], diameter_m: 0.085}
steps:
  - {id: pick_stock, skill: pick, object: stock_beaker}
  - {id: pour_stock, skill: pour, object: stock_beaker, target: mixing_beaker}
  - {id: place_stock, skill: place, object: stock_beaker, target: mat}
goal:
  stock_beaker: {at: mat}
  mixing_beaker: {holds_ml: {water: 70, copper_sulfate: 80}}
