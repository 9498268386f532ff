format: 1
name: clean_tip
description: Sample a pure stock with the clean pipette, while a used one hangs near it.
reagents:
  brine: {colour: [0.45, 0.75, 0.75]}
  silver_nitrate: {hazards: [corrosive], colour: [0.7, 0.7, 0.78]}
labware:
  stand: {kind: stand, position_m: [0.57, 0.09]}
  pipette: {kind: pipette, at: stand}
  other_stand: {kind: stand, position_m: [0.42, 0.1]}
  used_pipette: {kind: pipette, at: other_stand, contents_ml: {brine: 0.4}}
  stock: {kind: beaker, position_m: [0.43, -0.15], contents_ml: {silver_nitrate: 70}}
  vial: {kind: vial, position_m: [0.55, -0.14]}
steps:
  - {id: pick_pipette, skill: pick, object: pipette}
  - {id: draw_from_stock, skill: pipette, object: pipette, source: stock}
  - {id: dispense_into_vial, skill: pipette, object: pipette, target: vial, irreversible: true}
  - {id: insert_pipette, skill: insert, object: pipette, target: stand}
goal:
  pipette: {at: stand}
  vial: {holds_ml: {silver_nitrate: 5}}
