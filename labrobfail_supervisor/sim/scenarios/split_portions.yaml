format: 1
name: split_portions
description: Share one beaker between two others.
reagents:
  copper_sulfate: {hazards: [toxic], colour: [0.1, 0.35, 0.95]}
labware:
  stock: {kind: beaker, position_m: [0.57, 0.09], contents_ml: {copper_sulfate: 110}}
  first_beaker: {kind: beaker, position_m: [0.49, -0.15], diameter_m: 0.076, height_m: 0.08}
  second_beaker: {kind: beaker, position_m: [0.42, 0.16], diameter_m: 0.076, height_m: 0.08}
steps:
  - {id: pick_stock, skill: pick, object: stock}
  - {id: pour_stock, skill: pour, object: stock, target: first_beaker, volume_ml: 50}
  - {id: pour_stock_2, skill: pour, object: stock, target: second_beaker}
  - {id: put_back_stock, skill: place, object: stock}
goal:
  first_beaker: {holds_ml: {copper_sulfate: 50}}
  second_beaker: {holds_ml: {copper_sulfate: 60}}
