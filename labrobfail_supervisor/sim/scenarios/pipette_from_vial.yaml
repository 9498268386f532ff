format: 1
name: pipette_from_vial
description: Pipette indicator from a vial into a flask.
reagents:
  indicator: {colour: [0.9, 0.2, 0.7]}
  vinegar: {colour: [0.8, 0.65, 0.35]}
labware:
  stand: {kind: stand, position_m: [0.47, -0.03]}
  pipette: {kind: pipette, at: stand}
  vial: {kind: vial, position_m: [0.58, -0.03], contents_ml: {indicator: 24}}
  flask: {kind: flask, position_m: [0.53, 0.17], contents_ml: {vinegar: 60}}
steps:
  - {id: pick_pipette, skill: pick, object: pipette}
  - {id: draw_from_vial, skill: pipette, object: pipette, source: vial, volume_ml: 3}
  - {id: dispense_into_flask, skill: pipette, object: pipette, target: flask, irreversible: true}
  - {id: insert_pipette, skill: insert, object: pipette, target: stand}
goal:
  pipette: {at: stand}
  flask: {holds_ml: {vinegar: 60, indicator: 3}}
