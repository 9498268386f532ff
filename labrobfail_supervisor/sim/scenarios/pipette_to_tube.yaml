format: 1
name: pipette_to_tube
description: Pipette 5 ml of dye into a racked tube.
reagents:
  dye: {colour: [0.85, 0.1, 0.2]}
labware:
  stand: {kind: stand, position_m: [0.57, -0.08]}
  pipette: {kind: pipette, at: stand}
  beaker: {kind: beaker, position_m: [0.44, -0.16], contents_ml: {dye: 70}}
  rack: {kind: rack, position_m: [0.45, 0.13]}
  sample_tube: {kind: test_tube, at: rack, slot: 2}
steps:
  - {id: pick_pipette, skill: pick, object: pipette}
  - {id: draw_from_beaker, skill: pipette, object: pipette, source: beaker}
  - {id: dispense_into_sample_tube, skill: pipette, object: pipette, target: sample_tube, irreversible: true}
  - {id: insert_pipette, skill: insert, object: pipette, target: stand}
goal:
  pipette: {at: stand}
  sample_tube: {holds_ml: {dye: 5}}
