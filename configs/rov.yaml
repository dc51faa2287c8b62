# A BlueROV2 holding depth, in metres, positive down. The output runs from -1 (up) to 1 (down).
# The gains suit the simulated vehicle. For a real one, see `anfisd identify` and `anfisd tune`.
rate_hz: 50
driver: sim
controller: anfis
fallback: pid

axes:
  depth:
    unit: m
    reference: {type: steps, range: [1, 3], hold_s: [12, 20]}
    shaping_rad_s: 1
    limits: [-0.5, 30]
    output: {limits: [-1, 1], slew_per_s: 20}
    watch: {max_speed: 2.5, runaway: 0.5, frozen_s: 1.0, surface: 0.1, still: 0.05}

safety: {min_sample_hz: 12}

drivers:
  sim: {type: sim, plant: rov}
  serial:
    type: rov-board
    port: /dev/anfisd-rov
    gains_chosen: false   # set it once the gains below suit the real vehicle
    water_density: 997    # kg/m³; the sea is 1029
    mix: [1, 1]           # each thruster's share of the output; -1 reverses it
  ardusub:
    type: ardusub
    address: udpin:192.168.2.1:14550   # where BlueOS sends
    # With this driver, these replace the values elsewhere in this file. ArduSub renews depth at
    # only 10 Hz, and its default pilot gain allows half of full thrust.
    overrides:
      axes.depth.output.limits: [-0.5, 0.5]
      axes.depth.shaping_rad_s: 0.7
      safety.stale_s: 0.5
      controllers.pid.depth:
        {type: pid, kp: 1.4, ki: 0.25, kd: 1.0, kdd: 0.35, c: 1.25, filter_rad_s: 6,
         rolloff_rad_s: 14, deadband: 0.04}
      controllers.pid-plus.depth:
        {type: pid, kp: 1.4, ki: 0.25, kd: 1.0, kdd: 0.35, c: 1.25, filter_rad_s: 6,
         rolloff_rad_s: 14, deadband: 0.04}
      controllers.anfis.depth.kp: 1.4
      controllers.anfis.depth.ki: 0.25
      controllers.anfis.depth.kd: 1.0
      controllers.anfis.depth.kdd: 0.35
      controllers.anfis.depth.filter_rad_s: 6
      controllers.anfis.depth.filter_damping: 0.5
      controllers.anfis.depth.rolloff_rad_s: 14
      controllers.anfis.depth.deadband: 0.04
      controllers.anfis.depth.deadband_ramp: 0.02
      controllers.anfis.depth.inertia: null
      controllers.anfis.depth.recovery_rate: 1
      controllers.fuzzy.depth.outputs.u.gain: 0.56
      controllers.fuzzy.depth.ki: 0.25
      controllers.fuzzy.depth.kdd: 0.35
      controllers.fuzzy.depth.filter_rad_s: 6
      controllers.fuzzy.depth.rolloff_rad_s: 14
      controllers.fuzzy.depth.deadband: 0.04

controllers:
  pid:
    depth:
      {type: pid, kp: 2.69, ki: 3.45, kd: 1.88, b: 0.97, filter_rad_s: 8.77, rolloff_rad_s: 200,
       deadband: 0.052}
  pid-plus:   # the strongest fixed controller that `anfisd tune` finds
    depth:
      {type: pid, kp: 3.04, ki: 2.395, kd: 1.629, kdd: 0.02894, b: 0.9877, c: 1.141,
       filter_rad_s: 9.965, filter_damping: 0.2025, rolloff_rad_s: 21.75, deadband: 0.06553,
       deadband_ramp: 0.01668}
  anfis:
    depth:
      type: anfis
      kp: 3.4
      ki: 1.6
      kd: 1.78
      kdd: 0.05
      filter_rad_s: 9.05
      filter_damping: 0.2
      rolloff_rad_s: 22
      deadband: 0.063
      deadband_ramp: 0.013
      inertia: 0.58
      offset_s: 6
      rescale_rate: 0.1
      recovery_rate: 4
      inputs:
        depth_rate: {scale: 0.2, sets: 3}
        depth_accel: {scale: 0.12, sets: 3}
        depth_jerk: {scale: 0.3}
  fuzzy:
    depth:
      type: fuzzy
      inputs:
        error: {range: [-0.4, 0.4], sets: [negative, zero, positive], filtered: true}
        error_rate: {range: [-0.6, 0.6], sets: [negative, zero, positive]}
      outputs:
        u: {range: [-1, 1], sets: {up: -1, hold: 0, down: 1}}
      rules: |
        if error is negative or error_rate is negative then u is up
        if error is zero or error_rate is zero then u is hold
        if error is positive or error_rate is positive then u is down
      ki: 2
      deadband: 0.052
      filter_rad_s: 9
  # The experiment for `anfisd identify`; it needs 3.5 m of water. The gains are low, and the
  # oversized deadband acts as a relay, which keeps the vehicle bobbing by a few centimetres.
  excite:
    depth:
      type: pid
      kp: 1.2
      ki: 0.1
      kd: 0.8
      filter_rad_s: 9
      rolloff_rad_s: 20
      deadband: 0.2
      deadband_ramp: 0.02
      reference: {type: steps, values: [1.5, 3, 2.6, 1, 3, 1.8, 2, 3, 1], hold_s: [3, 8]}

# What `anfisd compare` and `anfisd tune` try. Without this, it is derived from the axes above.
scenarios:
  duration_s: 180
  extra_delay_s: 0.04
  axes:
    depth:
      sines:
        type: sines
        offset: 2
        waves:
          - {amplitude: 0.8, hz: [0.01, 0.03]}
          - {amplitude: 0.3, hz: [0.03, 0.07]}
          - {amplitude: 0.08, hz: [0.07, 0.15]}
      steps: {type: steps, range: [1, 3], hold_s: [12, 20]}
      wide: [1, 6]
      gust: 10
      hold: [2, 3]
  change:
    rov:
      scale: {mass: 1.25, added_mass: 1.25, quadratic_drag: 1.25, thrust_down: 0.75, thrust_up: 0.75}
      params: {buoyancy: -5}
