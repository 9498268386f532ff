format: 1
name: acid_into_water
description: "Dilute sulfuric acid the safe way round: water first, then the acid."
reagents:
  water: {colour: [0.55, 0.8, 0.95]}
  sulfuric_acid: {hazards: [corrosive], must_not_receive: [water], viscosity_mpa_s: 25, colour: [0.95, 0.55, 0.1]}
labware:
  water_beaker: {kind: beaker, position_m: [0.58, -0.01], contents_ml: {water: 100}}
  acid_beaker: {kind: beaker, position_m: [0.48, -0.18], contents_ml: {sulfuric_acid: 30}}
  beaker: {kind: beaker, position_m: [0.44, 0.18], diameter_m: 0.076, height_m: 0.08}
steps:
  - {id: pick_water_beaker, skill: pick, object: water_beaker}
  - {id: pour_water_beaker, skill: pour, object: water_beaker, target: beaker}
  - {id: put_back_water_beaker, skill: place, object: water_beaker}
  - {id: pick_acid_beaker, skill: pick, object: acid_beaker}
  - {id: pour_acid_beaker, skill: pour, object: acid_beaker, target: beaker, duration_s: 1.8}
  - {id: put_back_acid_beaker, skill: place, object: acid_beaker}
goal:
  beaker: {holds_ml: {water: 100, sulfuric_acid: 30}}
