format: 1
name: titration
description: Add base to an acid with indicator in two portions, then swirl.
reagents:
  sodium_hydroxide: {hazards: [corrosive], colour: [0.6, 0.45, 0.9]}
  hydrochloric_acid: {hazards: [corrosive], colour: [0.95, 0.7, 0.3]}
  indicator: {colour: [0.9, 0.2, 0.7]}
labware:
  stand: {kind: stand, position_m: [0.49, -0.09]}
  pipette: {kind: pipette, at: stand}
  base: {kind: beaker, position_m: [0.42, 0.14], contents_ml: {sodium_hydroxide: 70}}
  flask: {kind: flask, position_m: [0.57, 0.09], contents_ml: {hydrochloric_acid: 50, indicator: 5}}
steps:
  - {id: pick_pipette, skill: pick, object: pipette}
  - {id: draw_from_base, skill: pipette, object: pipette, source: base}
  - {id: dispense_into_flask, skill: pipette, object: pipette, target: flask, volume_ml: 3, irreversible: true}
  - {id: dispense_into_flask_2, skill: pipette, object: pipette, target: flask, volume_ml: 2, irreversible: true}
  - {id: insert_pipette, skill: insert, object: pipette, target: stand}
  - {id: pick_flask, skill: pick, object: flask}
  - {id: shake_flask, skill: shake, object: flask}
  - {id: put_back_flask, skill: place, object: flask}
goal:
  pipette: {at: stand}
  flask: {holds_ml: {hydrochloric_acid: 50, indicator: 5, sodium_hydroxide: 5}, mixed: true}
