format: 1
name: pick_place
description: Move a beaker of sulfuric acid to its mat.
reagents:
  sulfuric_acid:
    hazards: [corrosive]
    colour: [0.95, 0.55, 0.1]
    spill: Wear gloves, goggles and a coat. Cover it with neutraliser from the acid spill kit, from the edge inwards. Add no water.
labware:
  acid_beaker:
    position_m: [0.5, -0.13]
    diameter_m: 0.044
    height_m: 0.1
    contents_ml: {sulfuric_acid: 80}
    sample: A-1
  mat: {kind: pad, position_m: [0.5, 0.13], diameter_m: 0.085}
steps:
  - {id: pick_acid, skill: pick, object: acid_beaker}
  - {id: place_acid, skill: place, object: acid_beaker, target: mat}
goal:
  acid_beaker: {at: mat}
