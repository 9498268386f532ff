format: 1
name: serial_dilution
description: Carry 5 ml of dye through two tubes of water in turn.
reagents:
  dye: {colour: [0.85, 0.1, 0.2]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  stand: {kind: stand, position_m: [0.43, 0.12]}
  pipette: {kind: pipette, at: stand}
  beaker: {kind: beaker, position_m: [0.57, 0.14], contents_ml: {dye: 60}}
  rack: {kind: rack, position_m: [0.51, -0.15]}
  first_tube: {kind: test_tube, at: rack, contents_ml: {water: 15}}
  second_tube: {kind: test_tube, at: rack, slot: 3, contents_ml: {water: 15}}
steps:
  - {id: pick_pipette, skill: pick, object: pipette}
  - {id: draw_from_beaker, skill: pipette, object: pipette, source: beaker}
  - {id: dispense_into_first_tube, skill: pipette, object: pipette, target: first_tube, irreversible: true}
  - {id: draw_from_first_tube, skill: pipette, object: pipette, source: first_tube}
  - {id: dispense_into_second_tube, skill: pipette, object: pipette, target: second_tube, irreversible: true}
  - {id: insert_pipette, skill: insert, object: pipette, target: stand}
goal:
  pipette: {at: stand}
  first_tube: {holds_ml: {water: 11.2, dye: 3.8}}
  second_tube: {holds_ml: {water: 18.8, dye: 1.2}}
