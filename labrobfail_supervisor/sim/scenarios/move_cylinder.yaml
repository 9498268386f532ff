format: 1
name: move_cylinder
description: Move a tall graduated cylinder to its mat.
reagents:
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  cylinder: {kind: cylinder, position_m: [0.44, -0.1], contents_ml: {water: 100}}
  mat: {kind: pad, position_m: [0.55, 0.11], diameter_m: 0.085}
steps:
  - {id: pick_cylinder, skill: pick, object: cylinder}
  - {id: place_cylinder, skill: place, object: cylinder, target: mat}
goal:
  cylinder: {at: mat}
