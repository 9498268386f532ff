format: 1
name: pour_on_balance
description: Pour oil into a beaker that stands on the balance.
reagents:
  oil: {viscosity_mpa_s: 60, colour: [0.9, 0.75, 0.1]}
labware:
  oil_beaker: {kind: beaker, position_m: [0.47, -0.16], contents_ml: {oil: 60}}
  balance: {kind: balance, position_m: [0.41, 0.16], switched_on: true}
  beaker: {kind: beaker, diameter_m: 0.076, height_m: 0.08, at: balance}
steps:
  - {id: pick_oil_beaker, skill: pick, object: oil_beaker}
  - {id: pour_oil_beaker, skill: pour, object: oil_beaker, target: beaker, duration_s: 2.5}
  - {id: put_back_oil_beaker, skill: place, object: oil_beaker}
goal:
  beaker: {holds_ml: {oil: 60}}
