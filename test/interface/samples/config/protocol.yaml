format: 1
name: acid_into_water
description: Dilute sulfuric acid, and warm it.
on_failure: Close the sash.
reagents:
  water: {colour: [0.55, 0.8, 0.95]}
  lye: {hazards: [corrosive], incompatible_with: [sulfuric_acid]}
  sulfuric_acid: {hazards: [corrosive], must_not_receive: [water], viscosity_mpa_s: 25, spill: Cover it with neutraliser.}
labware:
  acid: {kind: beaker, form: variant, position_m: [0.48, -0.18], contents_ml: {sulfuric_acid: 30}, sample: A-1}
  bath: {kind: beaker, at: hotplate, diameter_m: 0.076, height_m: 0.08, contents_ml: {water: 100}}
  hotplate: {kind: hotplate, position_m: [0.44, 0.18], switched_on: true}
  rack: {kind: rack, position_m: [0.6, 0.0]}
  tube: {kind: test_tube, at: rack, slot: 2}
  pipette: {kind: pipette, position_m: [0.35, 0.0], stroke_ml: 2}
  cabinet: {kind: cabinet, position_m: [0.7, 0.3], open: true}
steps:
  - {id: pick_acid, skill: pick, object: acid, description: Take the acid.}
  - id: pour_acid
    skill: pour
    object: acid
    target: bath
    volume_ml: 30
    duration_s: 1.8
    hazards: [hot]
    running: [hotplate]
    on_failure: Switch the hotplate off.
    max_hold_s: 10
  - {id: sample, skill: titrate, source: bath, target: rack, slot: 2, rate_hz: 2, irreversible: true, safe_stop: upright}
goal:
  bath: {at: hotplate, held: false, holds_ml: {water: 100, sulfuric_acid: 30}, mixed: true, heated_s: 5}
  cabinet: {open: false}
  hotplate: {switched_on: false}
