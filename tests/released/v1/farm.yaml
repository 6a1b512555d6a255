timezone: UTC
houses:
- id: h1
  lights_on: 04:00
  lights_off: '20:00'
  temperature_c: 20
  aisles:
  - id: a1
    width_m: 1.1
    cages: {columns: 16, tiers: 4, width_m: 0.6, height_m: 0.6, depth_m: 0.5, floor_gap_m: 0.3}
    arrays:
    - id: h1-a1
      source: none.wav
      channels: [0, 1, 2, 3]
      mics_m:
      - [0.7999999999999998, -0.5, 2.7]
      - [3.4, 0.5, 0.4]
      - [6.199999999999999, -0.5, 0.4]
      - [8.8, 0.5, 2.7]
