format: 1
name: neutralisation
description: Neutralise acid with base while bleach stands near, then swirl.
reagents:
  sodium_hydroxide: {hazards: [corrosive], colour: [0.6, 0.45, 0.9]}
  bleach: {hazards: [oxidiser], colour: [0.75, 0.9, 0.3]}
  hydrochloric_acid: {hazards: [corrosive], incompatible_with: [bleach], colour: [0.95, 0.7, 0.3]}
labware:
  base: {kind: beaker, position_m: [0.58, -0.13], contents_ml: {sodium_hydroxide: 40}}
  bleach_beaker: {kind: beaker, position_m: [0.55, 0.14], contents_ml: {bleach: 40}}
  flask: {kind: flask, position_m: [0.44, 0.14], contents_ml: {hydrochloric_acid: 50}}
steps:
  - {id: pick_base, skill: pick, object: base}
  - {id: pour_base, skill: pour, object: base, target: flask}
  - {id: put_back_base, skill: place, object: base}
  - {id: pick_flask, skill: pick, object: flask}
  - {id: shake_flask, skill: shake, object: flask}
  - {id: put_back_flask, skill: place, object: flask}
goal:
  flask: {holds_ml: {hydrochloric_acid: 50, sodium_hydroxide: 40}, mixed: true}
