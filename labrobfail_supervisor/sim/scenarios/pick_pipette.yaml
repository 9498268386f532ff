format: 1
name: pick_pipette
description: Take the clean pipette from its stand, and leave the used one.
reagents:
  dye: {colour: [0.85, 0.1, 0.2]}
labware:
  stand: {kind: stand, position_m: [0.56, 0.13]}
  pipette: {kind: pipette, at: stand}
  other_stand: {kind: stand, position_m: [0.45, 0.03]}
  used_pipette: {kind: pipette, at: other_stand, contents_ml: {dye: 0.4}}
steps:
  - {id: pick_pipette, skill: pick, object: pipette}
goal:
  pipette: {held: true}
