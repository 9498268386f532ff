format: 1
name: sample_from_bottle
description: Open a bottle and pipette a sample from it into a vial.
reagents:
  ethanol: {hazards: [flammable], colour: [0.95, 0.6, 0.6]}
labware:
  bottle: {kind: bottle, position_m: [0.53, -0.18], contents_ml: {ethanol: 110}}
  cap: {kind: cap, at: bottle}
  mat: {kind: pad, position_m: [0.55, 0.2], diameter_m: 0.085}
  vial: {kind: vial, position_m: [0.39, -0.19]}
  stand: {kind: stand, position_m: [0.43, 0.01]}
  pipette: {kind: pipette, at: stand}
steps:
  - {id: take_off_cap, skill: uncap, object: cap}
  - {id: place_cap, skill: place, object: cap, target: mat}
  - {id: pick_pipette, skill: pick, object: pipette}
  - {id: draw_from_bottle, skill: pipette, object: pipette, source: bottle}
  - {id: dispense_into_vial, skill: pipette, object: pipette, target: vial, irreversible: true}
  - {id: insert_pipette, skill: insert, object: pipette, target: stand}
goal:
  cap: {at: mat}
  vial: {holds_ml: {ethanol: 5}}
  pipette: {at: stand}
