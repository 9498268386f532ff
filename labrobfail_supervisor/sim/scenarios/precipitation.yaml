format: 1
name: precipitation
description: Tip a tube of silver nitrate into brine and stir.
reagents:
  silver_nitrate: {hazards: [corrosive], colour: [0.7, 0.7, 0.78]}
  iron_chloride: {hazards: [corrosive], colour: [0.75, 0.4, 0.05]}
  brine: {colour: [0.45, 0.75, 0.75]}
labware:
  rack: {kind: rack, position_m: [0.47, -0.17]}
  silver_tube: {kind: test_tube, at: rack, contents_ml: {silver_nitrate: 20}}
  iron_tube: {kind: test_tube, at: rack, slot: 3, contents_ml: {iron_chloride: 20}}
  beaker: {kind: beaker, position_m: [0.58, 0.1], diameter_m: 0.076, height_m: 0.08, contents_ml: {brine: 200}}
  stand: {kind: stand, position_m: [0.39, 0.17]}
  rod: {kind: rod, at: stand}
steps:
  - {id: pick_silver_tube, skill: pick, object: silver_tube}
  - {id: pour_silver_tube, skill: pour, object: silver_tube, target: beaker}
  - {id: insert_silver_tube, skill: insert, object: silver_tube, target: rack}
  - {id: pick_rod, skill: pick, object: rod}
  - {id: stir_beaker, skill: stir, object: rod, target: beaker}
  - {id: insert_rod, skill: insert, object: rod, target: stand}
goal:
  silver_tube: {at: rack}
  beaker: {holds_ml: {brine: 200, silver_nitrate: 20}, mixed: true}
  rod: {at: stand}
