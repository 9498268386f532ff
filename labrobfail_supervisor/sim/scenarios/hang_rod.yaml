format: 1
name: hang_rod
description: Move the glass rod from one stand to another.
labware:
  stand: {kind: stand, position_m: [0.57, 0.11]}
  rod: {kind: rod, at: stand}
  drying_stand: {kind: stand, position_m: [0.47, -0.02]}
steps:
  - {id: pick_rod, skill: pick, object: rod}
  - {id: insert_rod, skill: insert, object: rod, target: drying_stand}
goal:
  rod: {at: drying_stand}
