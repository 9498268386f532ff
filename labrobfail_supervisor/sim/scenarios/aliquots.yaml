format: 1
name: aliquots
description: Share one pipetteful between two tubes.
reagents:
  buffer: {colour: [0.95, 0.85, 0.3]}
labware:
  stand: {kind: stand, position_m: [0.42, -0.15]}
  pipette: {kind: pipette, at: stand, stroke_ml: 10}
  stock: {kind: beaker, position_m: [0.58, -0.08], contents_ml: {buffer: 80}}
  rack: {kind: rack, position_m: [0.5, 0.21]}
  first_tube: {kind: test_tube, at: rack}
  second_tube: {kind: test_tube, at: rack, slot: 2}
steps:
  - {id: pick_pipette, skill: pick, object: pipette}
  - {id: draw_from_stock, skill: pipette, object: pipette, source: stock}
  - {id: dispense_into_first_tube, skill: pipette, object: pipette, target: first_tube, volume_ml: 5, irreversible: true}
  - {id: dispense_into_second_tube, skill: pipette, object: pipette, target: second_tube, volume_ml: 5, irreversible: true}
  - {id: insert_pipette, skill: insert, object: pipette, target: stand}
goal:
  pipette: {at: stand}
  first_tube: {holds_ml: {buffer: 5}}
  second_tube: {holds_ml: {buffer: 5}}
