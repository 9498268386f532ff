format: 1
name: weigh_out
description: "Weigh out oil: an empty beaker onto the balance, switch it on, then pour."
reagents:
  oil: {viscosity_mpa_s: 60, colour: [0.9, 0.75, 0.1]}
labware:
  balance: {kind: balance, position_m: [0.47, 0.15]}
  beaker: {kind: beaker, position_m: [0.4, -0.17]}
  oil_beaker: {kind: beaker, position_m: [0.52, -0.16], contents_ml: {oil: 100}}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: place_beaker, skill: place, object: beaker, target: balance}
  - {id: press_balance, skill: press, target: balance}
  - {id: pick_oil_beaker, skill: pick, object: oil_beaker}
  - {id: pour_oil_beaker, skill: pour, object: oil_beaker, target: beaker, volume_ml: 45, duration_s: 2.5}
  - {id: put_back_oil_beaker, skill: place, object: oil_beaker}
goal:
  balance: {switched_on: true}
  beaker: {at: balance, holds_ml: {oil: 45}}
