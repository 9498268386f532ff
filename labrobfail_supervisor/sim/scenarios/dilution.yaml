format: 1
name: dilution
description: "Dilute a stock: pour it into water, then stir."
reagents:
  copper_sulfate: {hazards: [toxic], colour: [0.1, 0.35, 0.95]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  stock: {kind: beaker, position_m: [0.58, -0.13], contents_ml: {copper_sulfate: 50}}
  beaker: {kind: beaker, position_m: [0.43, -0.06], diameter_m: 0.076, height_m: 0.08, contents_ml: {water: 180}}
  stand: {kind: stand, position_m: [0.53, 0.12]}
  rod: {kind: rod, at: stand}
steps:
  - {id: pick_stock, skill: pick, object: stock}
  - {id: pour_stock, skill: pour, object: stock, target: beaker}
  - {id: put_back_stock, skill: place, object: stock}
  - {id: pick_rod, skill: pick, object: rod}
  - {id: stir_beaker, skill: stir, object: rod, target: beaker}
  - {id: insert_rod, skill: insert, object: rod, target: stand}
goal:
  beaker: {holds_ml: {water: 180, copper_sulfate: 50}, mixed: true}
  rod: {at: stand}
